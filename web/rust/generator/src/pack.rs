//! Compresses a module for `web/src/embedded.ts`, which undoes both steps.

use std::io::Write;

use anyhow::{Context, Result};
use lzma_rust2::{LzmaOptions, LzmaWriter};
use wasmparser::{Parser, Payload};

/// An `.lzma` file of the sorted module, with the settings that the package's decoder assumes.
pub fn pack(module: &[u8]) -> Result<Vec<u8>> {
    let sorted = sort_operands(module)?;
    let options =
        LzmaOptions { lc: 4, lp: 0, pb: 0, nice_len: LzmaOptions::NICE_LEN_MAX, ..LzmaOptions::with_preset(6) };
    let mut writer = LzmaWriter::new_use_header(Vec::new(), &options, Some(sorted.len() as u64))?;
    writer.write_all(&sorted)?;
    Ok(writer.finish()?)
}

/// Stands for `local.get` of the local that holds a function's stack frame, which is a different one
/// in each function. No instruction has this opcode; a byte that does is written as that `local.get`.
const FRAME: u8 = 0xff;
const LOCAL_GET: u8 = 0x20;
/// `global.get`, `i32.const`, `i32.sub` and `local.tee`, which make a frame.
const PROLOGUE: u32 = 0x2341_6b22;

/// Cuts the code into five streams: opcodes, locals, constants, memory offsets and places in the
/// frame. The opcodes then repeat wherever two ops take the same steps, whatever their operands.
///
/// In front go eight words: where the code starts and ends, where each stream starts, and where the
/// last one ends. A byte that is wrongly taken for an opcode costs only a little compression, so few
/// instructions need be known.
fn sort_operands(module: &[u8]) -> Result<Vec<u8>> {
    let find_code = |payload| match payload {
        Ok(Payload::CodeSectionStart { range, .. }) => Some(range),
        _ => None,
    };
    let code = Parser::new(0).parse_all(module).find_map(find_code).context("the module has no code")?;
    let (mut bytes, mut streams) = (module[code.clone()].iter().copied().peekable(), [const { Vec::new() }; 5]);
    // The frame's local, and the last four opcodes.
    let (mut frame, mut recent) = (0, 0u32);
    while let Some(opcode) = bytes.next() {
        if opcode == FRAME {
            streams[0].push(LOCAL_GET);
            streams[1].push(frame);
            continue;
        }
        let opcode = if opcode == LOCAL_GET && bytes.next_if_eq(&frame).is_some() { FRAME } else { opcode };
        streams[0].push(opcode);
        recent = recent << 8 | u32::from(opcode);
        if recent == PROLOGUE {
            frame = bytes.peek().copied().unwrap_or(frame);
        }
        let follows_frame = |distance: usize| recent.to_le_bytes()[distance] == FRAME;
        let stream = match opcode {
            // Branches, calls and `global.get`.
            0x0c | 0x0d | 0x10 | 0x23 => 0,
            0x20..=0x22 => 1,
            0x41 if follows_frame(1) => 4,
            0x41 | 0x42 => 2,
            // Loads and stores, whose alignment follows from the opcode.
            0x28..=0x3e => {
                streams[0].extend(bytes.next());
                if follows_frame(if opcode < 0x36 { 1 } else { 2 }) { 4 } else { 3 }
            }
            _ => continue,
        };
        for byte in bytes.by_ref() {
            streams[stream].push(byte);
            if byte < 0x80 {
                break;
            }
        }
    }
    let start = |stream: usize| code.start + streams[..stream].iter().map(Vec::len).sum::<usize>();
    let places = [code.start, code.end].into_iter().chain((0..=streams.len()).map(start));
    let header: Vec<u8> = places.flat_map(|place| (place as u32).to_le_bytes()).collect();
    Ok([&header, &module[..code.start], &streams.concat(), &module[code.end..]].concat())
}
