// What the attention kernels share.

// Stands in for negative infinity, which a shader may assume away.
const LOWEST = -0x1.fffffep+127f;

// How many of the keys exist, and of the queries.
struct Counts { keys: u32, queries: u32 }

var<workgroup> shared_counts: Counts;

// Passing the counts through workgroup memory proves to the compiler that they may bound a loop with
// barriers in it. This is a barrier itself.
fn agreed_counts(head: u32, thread: u32) -> Counts {
    if thread == 0u {
        let both = vec4u(counts(head, 0u));
        shared_counts = Counts(both.x, both.y);
    }
    return workgroupUniformLoad(&shared_counts);
}

// Where a query stands among the keys.
fn position_of(row: u32, existing: Counts) -> i32 {
    return i32(existing.keys + row - existing.queries);
}

// The keys that a query may look at: from x up to y.
fn visible_keys(row: u32, existing: Counts) -> vec2u {
    let position = position_of(row, existing);
    let first = max(position, i32(p.behind)) - i32(p.behind);
    let end = max(position + i32(min(p.ahead + 1u, existing.queries - row)), 0);
    return select(vec2u(), vec2u(vec2i(first, end)), row < existing.queries);
}

fn distances(positions: vec4u, row: u32, existing: Counts) -> vec4f {
    return vec4f(abs(vec4i(positions) - position_of(row, existing)));
}

fn is_shown(positions: vec4u, visible: vec2u, added: vec4f) -> vec4<bool> {
    let is_within = positions - visible.x < vec4u(visible.y - visible.x);
    return select(vec4(false), bitcast<vec4u>(added) != vec4u(0xff800000u), is_within);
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
