//! Validates shaders with naga, and translates them for each native backend.

use naga::{
    Module,
    back::{hlsl, msl, spv},
    valid::{Capabilities, ModuleInfo, ValidationFlags, Validator},
};
use wefter_shaders::{Constant, Kernel, Template};

use crate::support::assert_all_pass;

/// Each shader, and for matrix units also the forms that other hardware would get.
pub fn translate_all(shaders: &[Kernel]) {
    let all = shaders.iter().flat_map(|shader| match shader.template {
        Template::MatmulUnits => vec![shader.clone(), for_units(shader, 16, true), for_units(shader, 8, false)],
        _ => vec![shader.clone()],
    });
    assert_all_pass(all.map(|shader| translate(&shader).map_err(|error| format!("{error}\n{}", shader.wgsl()))));
}

/// As NVIDIA (16, with vectors) and Apple (8, without) have it: subgroups of 32.
fn for_units(shader: &Kernel, side: u32, vector_cells: bool) -> Kernel {
    let mut shader = Kernel { subgroup: 32, ..shader.clone() };
    for (name, constant) in &mut shader.constants {
        *constant = match *name {
            "THREADS" => Constant::Number(128),
            "UNIT" => Constant::Number(side),
            "LARGE_UNITS" => Constant::Flag(side == 16),
            "VECTOR_CELLS" => Constant::Flag(vector_cells),
            _ => *constant,
        };
    }
    shader
}

fn parse(shader: &Kernel) -> Result<(Module, ModuleInfo), String> {
    let source = shader.wgsl();
    let module = naga::front::wgsl::parse_str(&source).map_err(|error| error.emit_to_string(&source))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|error| error.emit_to_string(&source))?;
    Ok((module, info))
}

fn translate(shader: &Kernel) -> Result<(), Box<dyn std::error::Error>> {
    let (module, info) = parse(shader)?;
    spv::write_vec(&module, &info, &spv::Options { lang_version: (1, 6), ..Default::default() }, None)?;

    // Only Vulkan has float64.
    let (module, info) = parse(&Kernel { hardware_f64: false, ..shader.clone() })?;
    // Metal has only the small matrices, and DX12 has none.
    if !shader.constants.contains(&("LARGE_UNITS", Constant::Flag(true))) {
        let options = msl::Options { lang_version: (3, 0), ..Default::default() };
        let (_, translation) = msl::write_string(&module, &info, &options, &Default::default())?;
        translation.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    }
    if shader.template != Template::MatmulUnits {
        let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_2, ..Default::default() };
        let translation =
            hlsl::Writer::new(&mut String::new(), &options, &Default::default()).write(&module, &info, None)?;
        translation.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    }
    Ok(())
}
