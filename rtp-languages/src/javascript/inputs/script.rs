//! Finds a module's functions in the code that V8 has compiled for it.
//!
//! A function counts as not run only on evidence: all the code that the source map traces to its body lies in a function
//! that V8 never called, and that code has the same words as the source. A missing or wrong map only makes tests run.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use base64::Engine;
use oxc_sourcemap::SourceMap;

use super::module::Module;

const MAP_START: &str = "sourceMappingURL=data:";
/// A compiler may put the name of a module before a name that was imported.
const LOOK_AHEAD: usize = 128;
/// Jest puts it all over the code while it measures coverage.
const COVERAGE_COMMENT: &str = "/* istanbul ignore next */";

/// Positions in code count UTF-16 units, as V8 and source maps do.
pub(super) struct Script {
    /// For each part of the module, where its body is in the code, if that is known.
    bodies: Vec<Option<RangeInclusive<u32>>>,
    /// In their order, the places in the code that come from a body, each with its line in the source.
    lines: Vec<(u32, u32)>,
    /// Whether it still has its `import` statements, so that Node.js checks the imported names.
    pub is_linked: bool,
}

/// Text in the units of V8, with the start of each line.
struct Text {
    units: Vec<u16>,
    lines: Vec<usize>,
}

impl Text {
    fn new(text: &str) -> Self {
        let units = Vec::from_iter(text.encode_utf16());
        let ends = units.iter().enumerate().filter(|(_, unit)| **unit == u16::from(b'\n')).map(|(at, _)| at + 1);
        Self { lines: [0].into_iter().chain(ends).collect(), units }
    }

    fn offset(&self, line: u32, column: u32) -> Option<usize> {
        Some(self.lines.get(line as usize)? + column as usize).filter(|&at| at < self.units.len())
    }

    fn words(&self, at: usize) -> impl Iterator<Item = &[u16]> {
        let ahead = &self.units[at..self.units.len().min(at + LOOK_AHEAD)];
        ahead.split(|&unit| !is_of_word(unit)).filter(|word| !word.is_empty())
    }

    fn starts_word(&self, at: usize) -> bool {
        is_of_word(self.units[at]) && (at == 0 || !is_of_word(self.units[at - 1]))
    }
}

fn is_of_word(unit: u16) -> bool {
    u8::try_from(unit).is_ok_and(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$')
}

/// Pairs of a line and a column in the code, and the same in the source.
fn mappings(comment: &str) -> Option<Vec<[u32; 4]>> {
    let encoded = comment.split_once("base64,")?.1.split_whitespace().next()?;
    let json = String::from_utf8(base64::prelude::BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    let map = SourceMap::from_json_string(&json).ok().filter(|map| map.get_sources().len() == 1)?;
    let tokens = map.get_tokens().filter(|token| token.get_source_id().is_some());
    Some(tokens.map(|it| [it.get_dst_line(), it.get_dst_col(), it.get_src_line(), it.get_src_col()]).collect())
}

impl Script {
    pub fn new(code: &str, module: &Module) -> Self {
        let (code, comment) = code.rsplit_once(MAP_START).unwrap_or((code, ""));
        let is_linked = code.lines().any(|line| line.starts_with("import ") || line.starts_with("export "));
        let code = code.replace(COVERAGE_COMMENT, &" ".repeat(COVERAGE_COMMENT.len()));
        let (code, source) = (Text::new(&code), Text::new(&module.text));
        let mappings = mappings(comment).unwrap_or_else(|| {
            // Code without a map may be the source itself, or the source with blanks for its types.
            let words = (0..source.units.len()).filter(|&at| source.starts_word(at));
            let place = |at| {
                let line = source.lines.partition_point(|&start| start <= at) - 1;
                [line, at - source.lines[line], line, at - source.lines[line]].map(|it| it as u32)
            };
            words.map(place).collect()
        });

        let mut owners = vec![None; module.text.len()];
        for (number, part) in module.parts.iter().enumerate() {
            owners[part.span.clone()].fill(None);
            owners[part.body.clone().unwrap_or_default()].fill(Some(number));
        }
        let letters = module.text.char_indices();
        let owners =
            Vec::from_iter(letters.flat_map(|(at, letter)| std::iter::repeat_n(owners[at], letter.len_utf16())));

        let (mut bodies, mut lines) = (vec![None::<RangeInclusive<u32>>; module.parts.len()], Vec::new());
        // For each word of the source, whether the code has it too. A counter for coverage may stand in its place as well.
        let mut agrees = vec![None; source.units.len()];
        for [code_line, code_column, line, column] in mappings {
            let Some((from, to)) = source.offset(line, column).zip(code.offset(code_line, code_column)) else {
                continue;
            };
            let Some(part) = owners[from] else { continue };
            if source.starts_word(from) {
                let word = source.words(from).next();
                agrees[from] = agrees[from].max(Some(code.words(to).take(3).any(|other| Some(other) == word)));
            }
            let (to, known) = (to as u32, bodies[part].take());
            bodies[part] = Some(known.map_or(to..=to, |known| to.min(*known.start())..=to.max(*known.end())));
            lines.push((to, line + 1));
        }
        let mut agreement = vec![0; module.parts.len()];
        for (part, agrees) in owners.into_iter().zip(agrees).filter_map(|(part, agrees)| part.zip(agrees)) {
            agreement[part] += if agrees { 1 } else { -1 };
        }
        bodies.iter_mut().zip(agreement).filter(|(_, agreement)| *agreement <= 0).for_each(|(body, _)| *body = None);
        lines.sort_unstable();
        Self { bodies, lines, is_linked }
    }

    /// For each part, whether it is a function that may have run. V8 has never called the functions in `unrun`.
    pub fn ran(&self, module: &Module, unrun: &[(u32, u32)]) -> Vec<bool> {
        let mut unrun = unrun.to_vec();
        unrun.sort_unstable();
        let mut ran: Vec<bool> = Vec::with_capacity(module.parts.len());
        for (part, body) in module.parts.iter().zip(&self.bodies) {
            ran.push(match body {
                Some(body) => {
                    let before = unrun[..unrun.partition_point(|(start, _)| start <= body.start())].last();
                    before.is_none_or(|(_, end)| end <= body.end())
                }
                // A function can run only if the one around it has.
                None => part.body.is_some() && (module.parts[part.parent].body.is_none() || ran[part.parent]),
            });
        }
        ran
    }

    /// For each line that has code, whether any of it ran. Of V8's counted `blocks`, the innermost counts.
    pub fn lines_run(&self, blocks: &[(u32, u32, u64)]) -> BTreeMap<u32, bool> {
        let mut blocks = blocks.to_vec();
        blocks.sort_by_key(|&(start, end, _)| (start, std::cmp::Reverse(end)));
        let (mut waiting, mut open, mut lines) = (blocks.into_iter().peekable(), Vec::new(), BTreeMap::new());
        for &(at, line) in &self.lines {
            open.extend(std::iter::from_fn(|| waiting.next_if(|(start, ..)| *start <= at)));
            while open.pop_if(|(_, end, _)| *end <= at).is_some() {}
            *lines.entry(line).or_default() |= open.last().is_none_or(|(.., count)| *count > 0);
        }
        lines
    }
}
