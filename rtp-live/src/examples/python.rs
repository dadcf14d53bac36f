//! What usage examples know of Python: the names of its modules, and its code in Markdown, reStructuredText and docstrings.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

const PYTHON: [&str; 8] = ["", "python", "python3", "py", "py3", "pycon", "ipython", "ipython3"];
/// The directives of Sphinx and MyST whose body is code, in the language that they name if any.
const DIRECTIVES: [&str; 6] = ["code-block", "code", "sourcecode", "code-cell", "doctest", "testcode"];

pub(super) fn is_source(path: &str) -> bool {
    path.ends_with(".py")
}

/// The path of a file's module, such as `shop/cart`.
pub(super) fn module_of(path: &str) -> &str {
    path.trim_end_matches(".py").trim_end_matches("/__init__")
}

#[derive(Debug, PartialEq)]
pub(super) struct Block {
    /// Of its first line, from 1.
    pub line: u32,
    pub code: String,
}

pub(super) fn in_markdown(text: &str) -> Vec<Block> {
    let (mut blocks, mut current) = (Vec::new(), None);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match (event, &mut current) {
            (Event::Start(Tag::CodeBlock(kind)), _) => {
                let is_python = match &kind {
                    CodeBlockKind::Fenced(info) => is_python_fence(info),
                    CodeBlockKind::Indented => true,
                };
                current = is_python.then(|| Block { line: 0, code: String::new() });
            }
            (Event::Text(code), Some(block)) => {
                if block.line == 0 {
                    block.line =
                        text.as_bytes()[..range.start].iter().filter(|&&byte| byte == b'\n').count() as u32 + 1;
                }
                block.code.push_str(&code);
            }
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(current.take()),
            _ => {}
        }
    }
    blocks
}

fn is_python_fence(info: &str) -> bool {
    let words = info.split([' ', ',', '{', '}']).map(|word| word.trim_start_matches('.'));
    let language = words.filter(|word| !word.is_empty()).find(|word| !DIRECTIVES.contains(word));
    PYTHON.contains(&language.unwrap_or("").to_lowercase().as_str())
}

/// Literal blocks, code directives and doctests. A docstring's text is read the same way.
pub(super) fn in_restructured_text(text: &str, first_line: u32) -> Vec<Block> {
    let lines: Vec<&str> = text.lines().collect();
    let (mut blocks, mut at) = (Vec::new(), 0);
    let run =
        |from: usize, holds: &dyn Fn(&str) -> bool| from + lines[from..].iter().take_while(|line| holds(line)).count();
    while let Some(&line) = lines.get(at) {
        let (start, end, is_python) = if line.trim_start().starts_with(">>>") {
            (at, run(at, &|next| !is_blank(next) && !next.trim_start().starts_with("```")), true)
        } else if let Some(is_python) = opens_code(line.trim()) {
            let options_end = run(at + 1, &|next| next.trim_start().starts_with(':') && indent(next) > indent(line));
            let start = run(options_end, &is_blank);
            (start, run(start, &|next| is_blank(next) || indent(next) > indent(line)), is_python)
        } else {
            (at + 1, at + 1, false)
        };
        if is_python && start < end {
            blocks.push(Block { line: first_line + start as u32, code: dedent(&lines[start..end]) });
        }
        at = end;
    }
    blocks
}

/// If the indented lines after this one are code: whether they are Python.
fn opens_code(line: &str) -> Option<bool> {
    match line.strip_prefix(".. ") {
        Some(directive) => {
            let (name, argument) = directive.split_once("::")?;
            let is_test = name == "doctest" || name == "testcode";
            DIRECTIVES.contains(&name).then(|| is_test || PYTHON.contains(&argument.trim().to_lowercase().as_str()))
        }
        None => line.ends_with("::").then_some(true),
    }
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

pub(super) fn dedent(lines: &[&str]) -> String {
    let margin = lines.iter().filter(|line| !is_blank(line)).map(|line| indent(line)).min().unwrap_or(0);
    let lines: Vec<_> = lines.iter().map(|line| line.get(margin..).unwrap_or("").trim_end()).collect();
    lines.join("\n").trim_end().to_owned()
}

/// The doctests in a Python file's strings.
pub(super) fn in_docstrings(source: &str) -> Vec<Block> {
    let (mut blocks, mut line, mut rest) = (Vec::new(), 1, source);
    let lines_in = |text: &str| text.matches('\n').count() as u32;
    while let Some(start) = rest.as_bytes().windows(3).position(|three| three == b"\"\"\"" || three == b"'''") {
        let Some((inside, after)) = rest[start + 3..].split_once(&rest[start..start + 3]) else { break };
        line += lines_in(&rest[..start]);
        blocks.extend(in_restructured_text(inside, line));
        (line, rest) = (line + lines_in(inside), after);
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(blocks: &[Block]) -> Vec<(u32, &str)> {
        blocks.iter().map(|block| (block.line, block.code.trim_end())).collect()
    }

    #[test]
    fn markdown_gives_python_and_unlabelled_blocks() {
        let text = "# Tïtle\n\n```python title=\"x\"\na()\n```\n\n```sh\nb()\n```\n\n- item\n\n  ~~~\n  c()\n  d()\n  ~~~\n\n\
                    ```{code-block} python\ne()\n```\n\n```{note}\nf()\n```\n";
        assert_eq!(found(&in_markdown(text)), [(4, "a()"), (14, "c()\nd()"), (19, "e()")]);
    }

    #[test]
    fn restructured_text_gives_literals_directives_and_doctests() {
        let text = "Use it::\n\n    a()\n\n    b()\n\n.. note::\n\n    Prose.\n\n    .. code-block:: python\n        :caption: c\n\n        c()\n\n\
                    .. code-block:: text\n\n    >>> d()\n\n>>> e()\n1\n\nThe end::";
        assert_eq!(found(&in_restructured_text(text, 1)), [(3, "a()\n\nb()"), (14, "c()"), (20, ">>> e()\n1")]);
    }

    #[test]
    fn a_docstring_ends_its_doctest() {
        let source = "def f():\n    '''Does.\n\n    >>> f()\n    1'''\n    return x[::\n        2]\n\n\"\"\"\n>>> g()\n\"\"\"\n\"\"\"";
        assert_eq!(found(&in_docstrings(source)), [(4, ">>> f()\n1"), (10, ">>> g()")]);
    }
}
