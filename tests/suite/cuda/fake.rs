//! Runs a test against `fake.c` in place of NVIDIA's libraries.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use tempfile::TempDir;
use wefter::{Result, prelude::*};

/// The libraries that a test finds.
#[derive(Clone, Copy, Debug)]
pub enum Installed {
    Both,
    OnlyTheDriver,
    ADriverThatLacksASymbol,
}

/// The settings of the fake libraries.
pub struct Fake(PathBuf);

impl Fake {
    pub fn set(&self, name: &str, value: impl ToString) {
        fs::write(self.0.join(name), value.to_string()).unwrap();
    }

    pub fn reset(&self, name: &str) {
        fs::remove_file(self.0.join(name)).unwrap();
    }

    pub fn open(&self, routing: Routing) -> Device {
        self.open_with(DeviceOptions { routing, ..DeviceOptions::default() })
    }

    pub fn open_with(&self, options: DeviceOptions) -> Device {
        let device = Device::open(DeviceOptions { hardware: Hardware::Named("llvmpipe".into()), ..options });
        device.expect("these tests need lavapipe, whose memory the fake driver can import")
    }

    /// Gives the second card the adapter's UUID, which the complaint about its absence names.
    fn plug_in(&self) {
        let reason = self.open(Routing::Auto).accelerator().expect_err("no card has the adapter's UUID yet");
        if let Some((_, uuid)) = reason.message().split_once("UUID ") {
            self.set("uuid", uuid.replace('-', ""));
        }
    }
}

/// Runs the test called `name` again in a process of its own, since libraries are loaded once in
/// each, and there calls `test`.
pub fn isolated(name: &str, installed: Installed, test: fn(&Fake) -> Result<()>) {
    if let Some(settings) = env::var_os("FAKE_CUDA") {
        let fake = Fake(settings.into());
        fake.plug_in();
        return test(&fake).unwrap();
    }
    let adapters = Device::adapters();
    if !adapters.is_empty() && adapters.iter().all(|adapter| !adapter.is_software) {
        return eprintln!("{name} needs lavapipe beside the real GPU, which `wefter check --cuda always` tests");
    }
    let folder = TempDir::new().unwrap();
    install(installed, folder.path());
    let inherited = env::var_os("LD_LIBRARY_PATH");
    let paths = env::join_paths([folder.path().into()].into_iter().chain(inherited.iter().flat_map(env::split_paths)));
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", &format!("cuda::{name}"), "--nocapture"]);
    let output = command.env("FAKE_CUDA", folder.path()).env("LD_LIBRARY_PATH", paths.unwrap()).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains(" 1 passed"), "{}\n{printed}", output.status);
}

fn install(installed: Installed, folder: &Path) {
    static WHOLE: LazyLock<Vec<u8>> = LazyLock::new(|| build(&[]));
    let library =
        if matches!(installed, Installed::ADriverThatLacksASymbol) { &build(&["-DLACKS_A_SYMBOL"]) } else { &*WHOLE };
    fs::write(folder.join("libcuda.so"), library).unwrap();
    if matches!(installed, Installed::OnlyTheDriver) {
        // This call follows the search for the library, and keeps a real one off the fake driver.
        Fake(folder.into()).set("cuDevicePrimaryCtxRetain", 999);
    }
    if matches!(installed, Installed::Both) {
        // As a link, it is loaded once under both names.
        std::os::unix::fs::symlink("libcuda.so", folder.join("libcublasLt.so")).unwrap();
    }
}

fn build(flags: &[&str]) -> Vec<u8> {
    let folder = TempDir::new().unwrap();
    let (source, library) = (concat!(env!("CARGO_MANIFEST_DIR"), "/suite/cuda/fake.c"), folder.path().join("fake.so"));
    let mut command = Command::new("cc");
    // The library has to outlast the probe that first opens and closes it.
    command
        .args(["-O1", "-Wall", "-shared", "-fPIC", "-Wl,-z,nodelete", source, "-lm"])
        .args(flags)
        .arg("-o")
        .arg(&library);
    assert!(command.status().expect("these tests need a C compiler").success());
    fs::read(library).unwrap()
}
