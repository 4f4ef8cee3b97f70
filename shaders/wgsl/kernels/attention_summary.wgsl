// For each query, the quad from which the backward pass works out any of its weights again: the
// greatest score, the reciprocal of the weights' total, and the `drift` and slope that it was given.
// The first two stay apart: their logarithmic sum would lose the total beside a very negative mask.
// Needs query(head, query, d) and key(key_head, key, d) along d, counts(head, 0), drift(head, query),
// slope(head), mask(head, query, key) and store(position, count, quad).

fn run(group: u32, thread: u32) {
    let blocks = div_ceil(p.rows, PAIR_ROWS);
    let head = group / blocks;
    let top = group % blocks * PAIR_ROWS;
    let existing = agreed_counts(head, thread);
    let steepness = slope(head).x;

    var peaks = vec4f(LOWEST);
    var totals = vec4f();
    let others = partners(top, existing);
    for (var start = others.x; start < others.y; start += PAIR_ROWS) {
        let corner = as_pair(top, start);
        var products = query_key_products(head, corner, thread);
        for (var j = 0u; j < 4u; j++) {
            for (var i = 0u; i < 4u; i++) { // unroll
                let score = score_of(head, pair_at(corner, thread, i, j), products[0][i], steepness, existing);
                // Of the old peak and the score, the greater has a weight of 1.
                let lesser = exp(-abs(score.value - peaks[i]));
                let grown = select(totals[i] + lesser, totals[i] * lesser + 1.0, score.value > peaks[i]);
                totals[i] = select(totals[i], grown, score.shown);
                peaks[i] = max(peaks[i], score.value);
            }
            products = advanced(products);
        }
    }

    workgroupBarrier();
    staged_own[thread] = peaks;
    staged_other[thread] = totals;
    workgroupBarrier();
    let row = top + thread;
    if thread < PAIR_ROWS && row < p.rows {
        var peak = LOWEST;
        for (var at = thread % 16u; at < THREADS; at += 16u) {
            peak = max(peak, staged_own[at][thread / 16u]);
        }
        var total = 0.0;
        for (var at = thread % 16u; at < THREADS; at += 16u) {
            total += staged_other[at][thread / 16u] * weight_of(staged_own[at][thread / 16u], peak);
        }
        store((head * p.rows + row) * 4u, 4u, vec4f(peak, normalized(vec4f(1.0), total).x, drift(head, row).x, steepness));
    }
}
