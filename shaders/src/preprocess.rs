//! The two things that a template can ask for with a comment at the end of a line.
//!
//! - `// if FLAG` and `// unless FLAG` keep or drop the line, for what WGSL's own `if` cannot do.
//! - `for (var i = 0u; i < N; i++) { // unroll` writes the loop out. A loop that indexes an array
//!   of registers has to be: left as it is, it runs five to ten times slower.

use crate::{Constant, emit};

type Constants<'a> = &'a [(&'static str, Constant)];

pub(crate) fn expand(source: &str, constants: Constants<'_>) -> String {
    let is_set = |flag: &str| constants.contains(&(flag, Constant::Flag(true)));
    let kept = source.lines().filter_map(|line| match (line.split_once(" // if "), line.split_once(" // unless ")) {
        (Some((code, flag)), _) => is_set(flag).then_some(code),
        (_, Some((code, flag))) => (!is_set(flag)).then_some(code),
        _ => Some(line),
    });
    let mut text = String::new();
    unroll(&mut text, &kept.collect::<Vec<_>>(), &|bound| evaluate(bound, source, constants));
    text
}

fn unroll(text: &mut String, mut lines: &[&str], evaluate: &dyn Fn(&str) -> u32) {
    while let Some((line, rest)) = lines.split_first() {
        lines = rest;
        let Some(header) = line.strip_suffix("++) { // unroll") else {
            emit!(text, "{line}");
            continue;
        };
        let (indent, clauses) = header.split_once("for (var ").expect("`// unroll` follows a for loop");
        let (condition, variable) = clauses.rsplit_once("; ").expect("a loop has three clauses");
        let (_, bound) = condition.split_once(" < ").expect("an unrolled loop counts up to a bound");
        let close = format!("{indent}}}");
        let body;
        (body, lines) =
            rest.split_at(rest.iter().position(|line| *line == close).expect("a loop ends at its own indent"));
        lines = &lines[1..];
        for step in 0..evaluate(bound) {
            emit!(text, "{indent}{{ const {variable} = {step}u;");
            unroll(text, body, evaluate);
            emit!(text, "{close}");
        }
    }
}

/// Evaluates products and quotients of literals, the kernel's constants and the template's own.
fn evaluate(expression: &str, source: &str, constants: Constants<'_>) -> u32 {
    let of = |part: &str| evaluate(part, source, constants);
    if let Some((rest, last)) = expression.rsplit_once(' ') {
        return match rest.rsplit_once(' ') {
            Some((left, "*")) => of(left) * of(last),
            Some((left, "/")) => of(left) / of(last),
            _ => panic!("cannot evaluate the loop bound `{expression}`"),
        };
    }
    let literal = || expression.strip_suffix('u')?.parse().ok();
    let given = || {
        constants.iter().find_map(|constant| match *constant {
            (name, Constant::Number(value)) if name == expression => Some(value),
            _ => None,
        })
    };
    let defined = || Some(of(source.split_once(&format!("const {expression} = "))?.1.split_once(';')?.0));
    literal()
        .or_else(given)
        .or_else(defined)
        .unwrap_or_else(|| panic!("the loop bound `{expression}` is not a constant"))
}
