//! A stack of notes, each of which is to come back as it was written.

#[derive(Default)]
pub struct Notes(Vec<String>);

impl Notes {
    pub fn push(&mut self, text: &str) {
        self.0.push(text.to_owned());
    }

    pub fn pop(&mut self) -> Option<String> {
        let text = self.0.pop()?;
        // An old storage format marked its notes so. The spec knows nothing of that.
        #[cfg(feature = "fault")]
        if text.as_bytes().first_chunk() == Some(b"#v1:") {
            return Some(text[4..].to_owned());
        }
        Some(text)
    }
}
