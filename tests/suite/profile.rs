//! Profiles of the kernels that a GPU runs.

use pollster::block_on;
use wefter::{ErrorKind, Result, prelude::*};

use crate::support::{assert_fails, open_gpu};

#[test]
fn a_profile_lists_each_kernel_with_its_calls() -> Result<()> {
    for (tier, is_timed) in [(Tier::Core, false), (Tier::Extended, true)] {
        let device = open_gpu(tier, false);
        let x = device.tensor([1f32, 2.0, 3.0])?;
        device.begin_profile()?;
        assert_fails(device.begin_profile(), ErrorKind::Argument, "being profiled already");
        // More calls than are timed.
        for _ in 0..2100 {
            x.exp()?.eval()?;
        }
        assert_eq!(x.sum(..)?.item::<f32>()?, 6.0);
        let kernels = block_on(device.end_profile())?;
        let found: Vec<_> = kernels.iter().map(|kernel| (kernel.calls, kernel.time.is_some())).collect();
        assert_eq!(found, [(2100, is_timed), (1, false)]);
        assert_eq!((kernels[0].name, kernels[0].workgroups), ("map", 1));
        assert!(kernels[0].wgsl.contains("fn f32_exp") && !kernels[1].wgsl.contains("fn f32_exp"));

        assert_fails(block_on(device.end_profile()), ErrorKind::Argument, "no profile has been begun");
        device.begin_profile()?;
        assert!(block_on(device.end_profile())?.is_empty());
    }
    assert_fails(Device::cpu().begin_profile(), ErrorKind::Argument, "open a GPU device");
    Ok(())
}
