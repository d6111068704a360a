//! Framing: a 32-bit big-endian length, then that many bytes of JSON.

use crate::limits::FRAME_BYTES;
use serde::Serialize;
use std::io::{self, Read};

pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = Vec::with_capacity(1024);
    frame.extend([0; 4]);
    serde_json::to_writer(&mut frame, message)?;
    let header = u32::try_from(frame.len() - 4)
        .unwrap_or(u32::MAX)
        .to_be_bytes();
    length(header)?;
    frame[..4].copy_from_slice(&header);
    Ok(frame)
}

/// The length that `header` announces, if it is within the limit.
pub fn length(header: [u8; 4]) -> io::Result<usize> {
    match u32::from_be_bytes(header) as usize {
        length @ ..=FRAME_BYTES => Ok(length),
        _ => Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "the message is over the limit of 64 MiB",
        )),
    }
}

pub fn read(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut header = [0; 4];
    from.read_exact(&mut header)?;
    let length = length(header)?;
    let mut body = Vec::with_capacity(length.min(1 << 16));
    if from.take(length as u64).read_to_end(&mut body)? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(body)
}
