"""`folding.py BACKING PLACE` mounts a file system that, like a Mac's, ignores case and Unicode's normal forms.

It keeps each name as it was first spelt, and stays mounted until standard input is closed.
"""

import os
import signal
import sys
import threading
import unicodedata

from fuse import FUSE, Operations

BACKING, PLACE = sys.argv[1:]


def folded(name):
    return unicodedata.normalize("NFD", name).casefold()


def real(path):
    found = BACKING
    for name in filter(None, path.split("/")):
        known = os.listdir(found) if os.path.isdir(found) else []
        found = os.path.join(found, next((other for other in known if folded(other) == folded(name)), name))
    return found


def passed_on(call):
    return lambda _self, path, *rest: call(real(path), *rest)


class Folding(Operations):
    use_ns = True
    chmod, mkdir, readlink, rmdir, unlink = map(passed_on, [os.chmod, os.mkdir, os.readlink, os.rmdir, os.unlink])
    open = passed_on(os.open)

    def getattr(self, path, handle=None):
        found = os.lstat(real(path)) if handle is None else os.fstat(handle)
        times = {f"st_{name}": getattr(found, f"st_{name}_ns") for name in ["atime", "mtime", "ctime"]}
        facts = ["st_mode", "st_ino", "st_nlink", "st_size", "st_uid", "st_gid"]
        return times | {name: getattr(found, name) for name in facts}

    def readdir(self, path, _handle):
        return [".", "..", *os.listdir(real(path))]

    def create(self, path, mode, _info=None):
        return os.open(real(path), os.O_RDWR | os.O_CREAT, mode)

    def rename(self, old, new):
        source, target = real(old), real(new)
        respelt = os.path.join(os.path.dirname(target), os.path.basename(new))
        os.rename(source, respelt if source == target else target)

    def symlink(self, path, target):
        os.symlink(target, real(path))

    def link(self, path, target):
        os.link(real(target), real(path))

    def utimens(self, path, times=None):
        os.utime(real(path), ns=times)

    def truncate(self, path, length, _handle=None):
        os.truncate(real(path), length)

    def read(self, _path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, _path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def release(self, _path, handle):
        os.close(handle)


def leave_with_the_test():
    sys.stdin.read()
    signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)


threading.Thread(target=leave_with_the_test, daemon=True).start()
FUSE(Folding(), PLACE, foreground=True, use_ino=True, entry_timeout=0, attr_timeout=0, negative_timeout=0)
