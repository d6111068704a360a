//! A stand-in for GitHub's `gh`, with the output that its manual gives for `pr list`, `pr create` and `pr edit`.

use super::{Project, Value, json};

/// It keeps its pull requests in `pulls.json`, newest first. As the real one does, `--head` goes by the name alone.
const PROGRAM: &str = r#"exec perl -MJSON::PP -MGetopt::Long -e '
    GetOptions(\%o, qw(head=s base=s title=s body=s state=s json=s limit=i draft)) or exit 1;
    $file = "$ENV{HOME}/pulls.json";
    $pulls = open(F, $file) ? decode_json(join "", <F>) : [];
    utf8::decode($_) for values %o;
    if ($ARGV[1] eq "list") {
        @found = grep { (!$o{head} or $_->{headRefName} eq $o{head}) and ($o{state} eq "all" or $_->{state} eq "OPEN") } @$pulls;
        print encode_json([map { $pull = $_; +{ map { exists $pull->{$_} ? ($_ => $pull->{$_}) : () } split /,/, $o{json} } } @found]);
        exit;
    }
    if ($ARGV[1] eq "create") {
        $number = @$pulls + 1;
        unshift @$pulls, { number => $number + 0, url => "https://github.example/shop/shop/pull/$number", state => "OPEN",
            headRefName => $o{head}, baseRefName => $o{base}, title => $o{title}, body => $o{body},
            isDraft => $o{draft} ? \1 : \0, isCrossRepository => \0, headRepositoryOwner => { login => "shop" } };
        print "$pulls->[0]{url}\n";
    } else {
        ($pull) = grep { $_->{number} eq $ARGV[2] + 0 } @$pulls;
        ($pull->{body}, $pull->{number}) = ($o{body}, $ARGV[2] + 0);
        print "$pull->{url}\n";
    }
    open(F, ">", $file); print F encode_json($pulls);
' -- "$@""#;

impl Project {
    pub fn with_gh(self) -> Self {
        self.program("gh", PROGRAM);
        self
    }

    pub fn pull_requests(&self) -> Value {
        std::fs::read(self.home.join("pulls.json")).map_or(json!([]), |bytes| serde_json::from_slice(&bytes).unwrap())
    }
}
