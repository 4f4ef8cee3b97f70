//! Turns Rust's doc comments into JavaScript's.

use heck::ToLowerCamelCase;

/// `docs` as a JSDoc comment, followed by the lines of `notes`.
pub fn comment(docs: &str, notes: &[String], indent: &str) -> String {
    // Examples are Rust, so they are left out.
    let prose: String = docs.split("```").step_by(2).collect();
    let prose = unlink(prose.trim());
    let respell = |(position, part): (usize, &str)| if position % 2 == 1 { code(part) } else { part.to_owned() };
    let prose = prose.split('`').enumerate().map(respell).collect::<Vec<_>>().join("`").replace("*/", "*\\/");
    let lines = prose.lines().chain(notes.iter().map(String::as_str));
    let body: String = lines.map(|line| format!("{indent} * {line}").trim_end().to_owned() + "\n").collect();
    format!("{indent}/**\n{body}{indent} */\n")
}

/// Replaces each link to a Rust item by its text.
fn unlink(mut prose: &str) -> String {
    let mut text = String::new();
    while let Some((before, (label, after))) =
        prose.split_once("[`").and_then(|(before, rest)| Some((before, rest.split_once("`]")?)))
    {
        text += &format!("{before}`{label}`");
        prose = after.strip_prefix('(').and_then(|target| target.split_once(')')).map_or(after, |(_, rest)| rest);
    }
    text + prose
}

/// A span of Rust code as JavaScript has it: in camelCase, with no borrows and no `?`.
fn code(rust: &str) -> String {
    let plain = rust.replace(")?", ")").replace("(&", "(").replace(", &", ", ").replace("::", ".");
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let respell = |piece: &str| {
        let (word, rest) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
        let is_dtype = ["float", "complex_"].iter().any(|prefix| word.starts_with(prefix));
        let word = match word {
            "self" => "this".to_owned(),
            "None" => "null".to_owned(),
            _ if word.contains('_') && word.starts_with(char::is_lowercase) && !is_dtype => word.to_lower_camel_case(),
            _ => word.to_owned(),
        };
        word + rest
    };
    plain.split_inclusive(|c| !is_word(c)).map(respell).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn rust_spellings_links_and_examples_do_not_reach_javascript() {
        let docs = "Like [`rms_norm`](Self::rms_norm) of `self.to_dtype(&a)?`, for `float8_e5m2`.\n\n```\nlet x;\n```";
        assert_eq!(
            super::comment(docs, &[], ""),
            "/**\n * Like `rmsNorm` of `this.toDtype(a)`, for `float8_e5m2`.\n */\n"
        );
    }
}
