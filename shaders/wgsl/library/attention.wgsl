// What the attention kernels share.

// Stands in for negative infinity, which a shader may assume away.
const LOWEST = -0x1.fffffep+127f;

var<workgroup> shared_key_count: u32;

// Passing the count through workgroup memory proves to the compiler that it may bound a loop with
// barriers in it. This is a barrier itself.
fn agreed_key_count(head: u32, thread: u32) -> u32 {
    if thread == 0u {
        shared_key_count = u32(key_count(head).x);
    }
    return workgroupUniformLoad(&shared_key_count);
}

// How many of the first keys a query may look at.
fn visible_keys(row: u32, length: u32) -> u32 {
    let later_queries = p.queries - 1u - min(row, p.queries - 1u);
    return length - select(0u, min(later_queries, length), p.causal != 0u);
}

fn is_shown(positions: vec4u, visible: u32, added: vec4f) -> vec4<bool> {
    return select(vec4(false), bitcast<vec4u>(added) != vec4u(0xff800000u), positions < vec4u(visible));
}

// Past the length there may be NaNs, which a weight of zero would not cancel.
fn existing_value(head: u32, position: u32, column: u32, length: u32) -> vec4f {
    return select(vec4f(), value(head / p.sharing, position, column), position < length);
}

fn weight_of(score: f32, peak: f32) -> f32 {
    return exp(score - peak);
}

// A query that saw no key gives zeros. Otherwise the total is at least 1, or NaN.
fn normalized(result: vec4f, total: f32) -> vec4f {
    return result / select(total, 1.0, magnitude(total) == 0u);
}
