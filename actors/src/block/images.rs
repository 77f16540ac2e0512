//! Pictures that a person has pasted for a block. A message names one on a line, `[image: PATH]`.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use troupe_protocol::{Error, ErrorCode, Sender, limits};

use super::BlockCore;
use crate::container;
use crate::messaging::Letter;

const FOLDER: &str = "images";

/// The kinds that models take, by how their files begin.
const KINDS: [(&[u8], &str); 4] =
    [(b"\x89PNG", "png"), (b"\xFF\xD8\xFF", "jpeg"), (b"GIF8", "gif"), (b"RIFF", "webp")];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Image {
    pub path: String,
    pub media_type: String,
    pub data64: String,
}

impl BlockCore {
    /// Where images are kept on the host, and the path by which the block's programs see that folder.
    fn image_folder(&self) -> (PathBuf, PathBuf) {
        match self.record().container {
            Some(owner) => (
                container::dir_of(&self.services.settings, owner).join(FOLDER),
                Path::new(container::RUN).join(FOLDER),
            ),
            None => (self.dir().join(FOLDER), self.dir().join(FOLDER)),
        }
    }

    /// Gives the path by which the block's programs can read it.
    pub fn keep_image(&self, data64: &str) -> Result<String, Error> {
        let bytes =
            BASE64_STANDARD.decode(data64).map_err(|error| Error::invalid(format!("data64: {error}")))?;
        let kind = KINDS.iter().find(|(start, _)| bytes.starts_with(start));
        let (_, kind) = kind.ok_or_else(|| Error::invalid("this is not a PNG, JPEG, GIF or WebP image"))?;
        let ((folder, seen), name) =
            (self.image_folder(), format!("{}.{kind}", &crate::access::digest(data64)[..16]));
        if bytes.len() > limits::IMAGE_BYTES {
            return Err(Error::new(
                ErrorCode::TooLarge,
                format!("an image is at most {} MiB", limits::IMAGE_BYTES >> 20),
            ));
        } else if fs::read_dir(&folder).map_or(0, Iterator::count) >= limits::IMAGES_PER_BLOCK {
            return Err(Error::new(
                ErrorCode::Busy,
                format!("a block keeps at most {} images", limits::IMAGES_PER_BLOCK),
            ));
        }
        let written = fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(&name), bytes));
        written
            .map_err(|error| Error::new(ErrorCode::Internal, format!("cannot save the image: {error}")))?;
        Ok(seen.join(name).display().to_string())
    }

    /// None unless it is one of this block's.
    pub fn image(&self, path: &str) -> Option<Image> {
        let ((folder, seen), file) = (self.image_folder(), Path::new(path));
        let bytes = fs::read(folder.join(file.file_name().filter(|_| file.parent() == Some(&seen))?)).ok()?;
        let media_type = format!("image/{}", file.extension()?.to_str()?);
        Some(Image { path: path.to_owned(), media_type, data64: BASE64_STANDARD.encode(bytes) })
    }

    /// Any more than the limit are left to the agent to open.
    pub(super) fn images_in(&self, letter: &Letter) -> Vec<Image> {
        let lines = letter.body.lines().take_while(|_| letter.header.receipt.from == Sender::Operator);
        let paths = lines.filter_map(|line| line.strip_prefix("[image: ")?.strip_suffix(']'));
        paths.filter_map(|path| self.image(path)).take(limits::IMAGES_PER_MESSAGE).collect()
    }
}
