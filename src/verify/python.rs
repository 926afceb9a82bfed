//! Makes Python test the files of one working tree, even if the project is installed from another.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::scratch_copy::ScratchCopy;
use crate::domain::file_kinds::name_of;
use crate::domain::verification::TestCommand;
use crate::system::files;

const SITE_CUSTOMIZE: &str = include_str!("sitecustomize.py");

/// Puts `value` before the value that the command would otherwise get for this variable.
fn prepend(command: &mut TestCommand, name: &str, value: String, separator: &str) {
    let own = command.variables.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.clone());
    let earlier = own.or_else(|| std::env::var(name).ok()).filter(|earlier| !earlier.is_empty());
    command.variables.push((name.to_owned(), [value].into_iter().chain(earlier).join(separator)));
}

/// Makes each import of a file in `origins` read that file in `target` instead. `code` lists the changed sources.
pub fn redirect_imports(
    command: &mut TestCommand,
    scratch: &Path,
    origins: &[&PathBuf],
    target: &Path,
    code: &[PathBuf],
) -> Result<()> {
    let folder = scratch.join("python");
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("sitecustomize.py"), SITE_CUSTOMIZE)?;
    fs::write(
        folder.join("folders.txt"),
        origins.iter().map(|path| path.as_path()).chain([target]).map(Path::display).join("\0"),
    )?;
    // A package may also be installed as a copy, so the folders that hold the changed packages are searched first.
    let above_package = |path: &PathBuf| {
        let is_package = |folder: &&Path| {
            !folder.as_os_str().is_empty() && target.join(folder).join("__init__.py").is_file()
        };
        Some(target.join(path.ancestors().filter(is_package).last()?.parent()?))
    };
    let searched = [folder].into_iter().chain(code.iter().filter_map(above_package).unique());
    prepend(command, "PYTHONPATH", searched.map(|path| path.display().to_string()).join(":"), ":");
    Ok(())
}

pub fn report_each_test(command: &mut TestCommand) {
    prepend(command, "PYTEST_ADDOPTS", "-rfEp --maxfail=0".to_owned(), " ");
    // uv would install the copy into the environment, which may be the user's.
    command.variables.push(("UV_NO_SYNC".to_owned(), "1".to_owned()));
}

/// Makes a virtual environment that reads the packages of `from`. What the tests install stays in the new one.
pub fn overlay_environment(copy: &ScratchCopy, from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.join("bin"))?;
    fs::copy(from.join("pyvenv.cfg"), to.join("pyvenv.cfg"))?;
    for program in files::entries(&from.join("bin")) {
        let own = to.join("bin").join(name_of(&program));
        let is_script = !program.is_symlink() && program.metadata()?.len() < 64 * 1024;
        match is_script.then(|| fs::read_to_string(&program).ok()).flatten() {
            _ if own.symlink_metadata().is_ok() => {}
            Some(script) => {
                fs::write(&own, copy.relocate(&script))?;
                fs::set_permissions(own, program.metadata()?.permissions())?;
            }
            None => symlink(program.canonicalize().unwrap_or(program), own)?,
        }
    }
    for version in
        files::entries(&from.join("lib")).into_iter().filter(|own| own.join("site-packages").is_dir())
    {
        let packages = to.join("lib").join(name_of(&version)).join("site-packages");
        let quoted = serde_json::to_string(&version.join("site-packages"))?;
        fs::create_dir_all(&packages)?;
        fs::write(packages.join("original.pth"), format!("import site; site.addsitedir({quoted})\n"))?;
    }
    Ok(())
}
