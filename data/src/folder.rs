//! What a folder holds, as users see it.

use std::path::{Path, PathBuf};

/// In order, without hidden files and the lock files of office programs.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = entries.filter(|path| !name(path).starts_with(['.', '~'])).collect();
    files.sort();
    files
}

/// In lower case.
pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
