//! The text that Graphviz shows for a label.

use html_escape::decode_html_entities;
use roxmltree::Document;

use super::dot::Id;

/// A row of a table is a line.
pub fn lines(label: &Id) -> Result<Vec<String>, roxmltree::Error> {
    let mut shown = String::new();
    if label.is_html {
        // XML knows only five entities, so all are left for later.
        let markup = format!("<label>{}</label>", label.text.replace('&', "&amp;"));
        for node in Document::parse(&markup)?.descendants() {
            if ["br", "tr"].iter().any(|tag| node.tag_name().name().eq_ignore_ascii_case(tag)) {
                shown.push('\n');
            } else if node.is_text() {
                shown += &node.text().unwrap_or_default().replace('\n', " ");
            }
        }
    } else {
        let mut characters = label.text.chars();
        while let Some(c) = characters.next() {
            let escaped = if c == '\\' { characters.next() } else { None };
            match escaped {
                Some('n' | 'l' | 'r') => shown.push('\n'),
                _ => shown.push(escaped.unwrap_or(c)),
            }
        }
    }
    Ok(shown
        .split('\n')
        .map(|line| decode_html_entities(&line.replace("&nbsp;", " ")).into_owned())
        .collect())
}
