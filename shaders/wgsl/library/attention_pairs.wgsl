// What the kernels of attention's backward pass share. A workgroup of 16 by 16 threads owns 64 rows,
// which are queries, or keys if BY_KEY, and meets the rows of the other kind 64 at a time. Of such a
// tile a thread has 4 by 4 pairs, as a matrix with a column for each of the other rows.

const PAIR_ROWS = 64u;
// The stride between quads of the depth, padded so that neither writes nor reads share a bank.
const PAIR_PITCH = 66u;

var<workgroup> staged_own: array<vec4f, 4u * PAIR_PITCH>;
var<workgroup> staged_other: array<vec4f, 512>;

struct Score { value: f32, shown: bool }

// A query and a key, from an own row and another.
fn as_pair(own: u32, other: u32) -> vec2u {
    return select(vec2u(own, other), vec2u(other, own), BY_KEY);
}

// The query and key in row i and column j of a thread's matrix.
fn pair_at(corner: vec2u, thread: u32, i: u32, j: u32) -> vec2u {
    return corner + as_pair(thread % 16u + 16u * i, thread / 16u + 16u * j);
}

// Brings the next column to the front, so that a loop over them indexes no registers and needs no unrolling.
fn advanced(pairs: mat4x4f) -> mat4x4f {
    return mat4x4f(pairs[1], pairs[2], pairs[3], pairs[0]);
}

// The other rows that those from `top` on may pair with: from x up to y.
fn partners(top: u32, existing: Counts) -> vec2u {
    if BY_KEY {
        let level = i32(top + existing.queries - existing.keys);
        let first = max(level, i32(p.ahead)) - i32(p.ahead);
        let end = level + i32(min(PAIR_ROWS + p.behind, existing.keys - top));
        return select(vec2u(), vec2u(vec2i(first, max(end, 0))), top < existing.keys);
    }
    let last = max(top, min(top + PAIR_ROWS, existing.queries) - 1u);
    return vec2u(visible_keys(top, existing).x, visible_keys(last, existing).y);
}

// The products of a thread's pairs over 16 positions of the depth. Each thread brings quad
// thread % 4 of row thread / 4, for the queries and for the keys.
fn pair_products(of_query: vec4f, of_key: vec4f, thread: u32) -> mat4x4f {
    workgroupBarrier();
    staged_own[thread % 4u * PAIR_PITCH + thread / 4u] = select(of_query, of_key, BY_KEY);
    staged_other[thread % 4u * PAIR_PITCH + thread / 4u] = select(of_key, of_query, BY_KEY);
    workgroupBarrier();
    var sums = mat4x4f();
    for (var d = 0u; d < 4u * PAIR_PITCH; d += PAIR_PITCH) {
        sums += transpose(own_quads(d + thread % 16u)) * other_quads(d + thread / 16u);
    }
    return sums;
}

fn own_quads(at: u32) -> mat4x4f {
    return mat4x4f(staged_own[at], staged_own[at + 16u], staged_own[at + 32u], staged_own[at + 48u]);
}

fn other_quads(at: u32) -> mat4x4f {
    return mat4x4f(staged_other[at], staged_other[at + 16u], staged_other[at + 32u], staged_other[at + 48u]);
}

fn query_key_products(head: u32, corner: vec2u, thread: u32) -> mat4x4f {
    let rows = corner + thread / 4u;
    var sums = mat4x4f();
    for (var start = 0u; start < p.depth; start += 16u) {
        let d = start + thread % 4u * 4u;
        sums += pair_products(query(head, rows.x, d), key(head / p.sharing, rows.y, d), thread);
    }
    return sums;
}

fn score_of(head: u32, pair: vec2u, product: f32, steepness: f32, existing: Counts) -> Score {
    let added = mask(head, pair.x, pair.y).x;
    let shown = is_shown(vec4u(pair.y), visible_keys(pair.x, existing), vec4f(added)).x;
    return Score(select(LOWEST, product + (added - steepness * distances(vec4u(pair.y), pair.x, existing).x), shown), shown);
}
