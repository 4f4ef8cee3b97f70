// The gradient of attention for its queries; for its keys if BY_KEY; or for its values if OF_VALUE too.
// No score is stored: each tile of weights P is worked out again from the queries' summaries. With
// dS = P (dO Vt - drift), the gradients are dS K, dSt Q and Pt dO. A workgroup sums them for its own
// rows in a fixed order, so there are no atomics. It has SPAN times 64 of their columns.
// Needs query, key, value and grad(head, row, d) along d, counts(head, 0), summary(head, query, 0),
// mask(head, query, key) and store(position, count, quad).

// What a pair's term multiplies. A row that does not exist may hold NaNs, which zero would not cancel.
fn factor(head: u32, row: u32, column: u32, existing: Counts) -> vec4f {
    if !BY_KEY {
        return select(vec4f(), key(head / p.sharing, row, column), row < existing.keys);
    }
    let quad = grad(head, row, column); // if OF_VALUE
    let quad = query(head, row, column); // unless OF_VALUE
    return select(vec4f(), quad, row < existing.queries);
}

fn grad_value_products(head: u32, corner: vec2u, thread: u32) -> mat4x4f {
    let rows = corner + thread / 4u;
    var sums = mat4x4f();
    for (var start = 0u; start < p.width; start += 16u) {
        let d = start + thread % 4u * 4u;
        sums += pair_products(grad(head, rows.x, d), value(head / p.sharing, rows.y, d), thread);
    }
    return sums;
}

// Column j of a thread's pairs: of P if OF_VALUE, and otherwise of dS.
fn terms_of(head: u32, corner: vec2u, thread: u32, j: u32, products: vec4f, pulls: vec4f, existing: Counts) -> vec4f {
    var terms: vec4f;
    for (var i = 0u; i < 4u; i++) { // unroll
        let pair = pair_at(corner, thread, i, j);
        let about = summary(head, pair.x, 0u);
        let score = score_of(head, pair, products[i], about.w, existing);
        let weight = weight_of(min(score.value, about.x), about.x) * about.y;
        terms[i] = select(0.0, select(weight * (pulls[i] - about.z), weight, OF_VALUE), score.shown);
    }
    return terms;
}

fn run(group: u32, thread: u32) {
    let blocks = div_ceil(p.rows, PAIR_ROWS);
    let slices = div_ceil(p.columns, SPAN * 64u);
    let own_head = group / slices / blocks;
    let top = group / slices % blocks * PAIR_ROWS;
    let left = group % slices * SPAN * 64u + thread % 16u * 4u;

    // Column i of each is a quad of the row top + thread / 16 + 16 i.
    var result: array<mat4x4f, SPAN>;
    // A key gathers from all the query heads that share it.
    let members = select(1u, p.sharing, BY_KEY);
    for (var head = own_head * members; head < (own_head + 1u) * members; head++) {
        let existing = agreed_counts(head, thread);
        let others = partners(top, existing);
        for (var start = others.x; start < others.y; start += PAIR_ROWS) {
            let corner = as_pair(top, start);
            var products = query_key_products(head, corner, thread);
            var pulls = mat4x4f();
            pulls = grad_value_products(head, corner, thread); // unless OF_VALUE
            for (var j = 0u; j < 4u; j++) {
                let terms = terms_of(head, corner, thread, j, products[0], pulls[0], existing);
                products = advanced(products);
                pulls = advanced(pulls);
                workgroupBarrier();
                staged_own[thread] = terms;
                for (var s = 0u; s < SPAN; s++) { // unroll
                    staged_other[s * THREADS + thread] = factor(head, start + 16u * j + thread / 16u, left + 64u * s, existing);
                }
                workgroupBarrier();
                for (var at = 0u; at < THREADS; at += 64u) {
                    let shares = transpose(own_quads(at + thread / 16u));
                    for (var s = 0u; s < SPAN; s++) { // unroll
                        result[s] += other_quads(s * THREADS + at + thread % 16u) * shares;
                    }
                }
            }
        }
    }
    for (var i = 0u; i < 4u; i++) { // unroll
        for (var s = 0u; s < SPAN; s++) { // unroll
            let row = top + thread / 16u + 16u * i;
            let column = left + 64u * s;
            if row < p.rows && column < p.columns {
                store((own_head * p.rows + row) * p.columns + column, p.columns - column, result[s][i]);
            }
        }
    }
}
