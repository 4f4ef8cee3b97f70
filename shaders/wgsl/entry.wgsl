// A grid is at most 65,535 workgroups wide, so they are numbered through its rows.
// With subgroups, threads are numbered so that a subgroup's are consecutive: WGSL does not promise
// that of the local index.
@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(local_invocation_index) thread: u32, // unless SUBGROUPS
    @builtin(subgroup_id) subgroup: u32, // if SUBGROUPS
    @builtin(subgroup_size) size: u32, // if SUBGROUPS
    @builtin(subgroup_invocation_id) member: u32, // if SUBGROUPS
) {
    let thread = subgroup * size + member; // if SUBGROUPS
    let group = id.y * p.grid_width + id.x;
    if group < p.groups {
        run(group, thread);
    }
}
