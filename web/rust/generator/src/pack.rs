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

/// Cuts the code into four streams: opcodes, locals, constants and memory offsets. The opcodes then
/// repeat wherever two ops take the same steps, whatever their operands.
///
/// In front go five words: where each stream starts, and where the last one ends. A byte that is
/// wrongly taken for an opcode costs only a little compression, so few instructions need be known.
fn sort_operands(module: &[u8]) -> Result<Vec<u8>> {
    let find_code = |payload| match payload {
        Ok(Payload::CodeSectionStart { range, .. }) => Some(range),
        _ => None,
    };
    let code = Parser::new(0).parse_all(module).find_map(find_code).context("the module has no code")?;
    let (mut bytes, mut streams) = (module[code.clone()].iter().copied(), [const { Vec::new() }; 4]);
    while let Some(opcode) = bytes.next() {
        streams[0].push(opcode);
        let stream = match opcode {
            // Branches and calls.
            0x0c | 0x0d | 0x10 => 0,
            0x20..=0x22 => 1,
            0x41 | 0x42 => 2,
            // Loads and stores, whose alignment follows from the opcode.
            0x28..=0x3e => {
                streams[0].extend(bytes.next());
                3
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
    let start = |stream: usize| (code.start + streams[..stream].iter().map(Vec::len).sum::<usize>()) as u32;
    let header: Vec<u8> = (0..=streams.len()).map(start).flat_map(u32::to_le_bytes).collect();
    Ok([&header, &module[..code.start], &streams.concat(), &module[code.end..]].concat())
}
