//! The files of `configs/`, which are compiled into the program.

use include_dir::{Dir, File, include_dir};
use std::path::Path;

static PRESETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/configs");

fn files() -> impl Iterator<Item = &'static File<'static>> {
    PRESETS.files().chain(PRESETS.dirs().flat_map(Dir::files))
}

pub fn names() -> Vec<String> {
    files().map(|file| file.path().display().to_string()).collect()
}

/// The text of the preset `name`, which may lack its ending.
pub fn text(name: &Path) -> Option<&'static str> {
    let file =
        PRESETS.get_file(name).or_else(|| PRESETS.get_file(name.with_added_extension("toml")));
    file?.contents_utf8()
}

/// Whether `text` is a preset's, as that of an unchanged copy is.
pub fn has_text(text: &str) -> bool {
    files().any(|file| file.contents() == text.as_bytes())
}
