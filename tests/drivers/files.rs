//! A driver for `files.spec`. `FAULT` in the environment seeds one.

use super::interface::*;

struct File {
    folder: &'static str,
    data: Vec<u8>,
    is_locked: bool,
}

#[derive(Default)]
struct System {
    files: [Option<File>; 3],
    secret: u8,
}

pub fn start() -> impl Driver {
    System::default()
}

fn has(fault: &str) -> bool {
    std::env::var("FAULT").is_ok_and(|seeded| seeded == fault)
}

impl System {
    fn file(&mut self, descriptor: usize) -> &mut File {
        self.files[descriptor].as_mut().unwrap()
    }
}

impl Driver for System {
    type Folder = &'static str;
    type File = usize;

    fn folder_named(&mut self, name: &str) -> Self::Folder {
        if name == "home" { "/home" } else { "/tmp" }
    }

    fn open(&mut self, folder: &mut Self::Folder) -> Answer<usize> {
        let most = if has("argument") { 4 } else { 3 };
        let free = self.files.iter().position(Option::is_none).ok_or(Refusal::TooMany { most })?;
        self.files[free] = Some(File { folder, data: Vec::new(), is_locked: false });
        let file = if has("handle") { 0 } else { free };
        let opened = Message::Opened { file: Handle::of(file), folder: Handle::of(*folder) };
        Ok(Reply::returning(file).emit(opened))
    }

    fn close(&mut self, file: &mut usize) -> Answer {
        let reason = if has("reason") { Refusal::Other } else { Refusal::BadDescriptor };
        self.files[*file].take().map(|_| Reply::new()).ok_or(reason)
    }

    fn swap(&mut self, pair: Pair) -> Answer<Pair> {
        Ok(Reply::returning(Pair { left: pair.right, right: pair.left }))
    }

    fn copy(&mut self, source: &RefCell<usize>, target: &RefCell<usize>) -> Answer {
        let [source, target] = if has("object") { [target, source] } else { [source, target] };
        self.file(*target.borrow()).data = self.file(*source.borrow()).data.clone();
        Ok(Reply::new())
    }

    fn clear(&mut self, target: Target) -> Answer {
        if let Target::One { file } = target {
            self.file(*file.object().borrow()).data.clear();
        }
        Ok(Reply::new())
    }

    fn first_filled(&mut self, files: Vec<&RefCell<usize>>) -> Answer<Option<usize>> {
        let mut files = files.iter().map(|file| *file.borrow());
        Ok(Reply::returning(files.find(|file| !self.file(*file).data.is_empty())))
    }

    fn within(&mut self, folder: &Self::Folder) -> Answer<Unordered<usize>> {
        let is_in = |at: &usize| self.files[*at].iter().any(|file| file.folder == *folder);
        Ok(Reply::returning((0..3).rev().filter(is_in).collect()))
    }

    fn draw(&mut self) -> Answer<Content> {
        self.secret = self.secret.wrapping_add(201);
        Ok(Reply::returning(Content::Short { first: self.secret }))
    }

    fn guess(&mut self, n: u16) -> Answer<bool> {
        Ok(Reply::returning(n == self.secret.into()))
    }

    fn file_lock(&mut self, this: &mut usize) -> Answer {
        self.file(*this).is_locked = true;
        Ok(Reply::new())
    }

    fn file_write(&mut self, this: &mut usize, bytes: &[u8]) -> Answer {
        let file = self.file(*this);
        if file.is_locked && !(has("order") && bytes.len() > 2) {
            return Err(Refusal::ReadOnly);
        }
        refuse_on_panic(Refusal::TooLong { most: 2 }, || assert!(bytes.len() <= 2, "documented"))?;
        file.data = bytes.to_vec();
        Ok(Reply::new())
    }

    fn file_read(&mut self, this: &usize) -> Answer<Content> {
        Ok(Reply::returning(match self.file(*this).data[..] {
            [] => Content::Empty,
            [first] => Content::Short { first },
            [first, .., last] => {
                let low = if has("bits") { first | last } else { first ^ last };
                Content::Long { all: vec![first, last], hash: u64::MAX << 8 | u64::from(low) }
            }
        }))
    }
}
