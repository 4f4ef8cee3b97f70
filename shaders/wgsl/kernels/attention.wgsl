// softmax(Q Kt + mask) V, without storing the scores. A thread owns one query: it keeps the query's
// DEPTH quads and WIDTH quads of its result in registers, and rescales that result as the greatest
// score so far grows. The workgroup stages KEYS keys and values at a time, which all its threads
// read in step. A wider result is cut into slices, a workgroup each.
// Needs query(head, query, d), key(key_head, key, d) and value(key_head, key, d) along d,
// counts(head, 0), slope(head) if SLOPED, mask(head, query, key) along the keys if MASKED, and
// store(position, count, quad).

const KEYS = 16u;

var<workgroup> keys: array<vec4f, KEYS * DEPTH>;
var<workgroup> values: array<vec4f, KEYS * WIDTH>;

fn run(group: u32, thread: u32) {
    let blocks = div_ceil(p.queries, THREADS);
    let slices = div_ceil(p.width, WIDTH * 4u);
    let head = group / slices / blocks;
    // Under a causal mask the last queries have the most to do, so they start first.
    let top = (blocks - 1u - group / slices % blocks) * THREADS;
    let left = group % slices * WIDTH * 4u;
    let row = top + thread;

    let existing = agreed_counts(head, thread);
    let visible = visible_keys(row, existing);
    let steepness = slope(head).x; // if SLOPED
    var q: array<vec4f, DEPTH>;
    for (var d = 0u; d < DEPTH; d++) { // unroll
        q[d] = query(head, row, 4u * d);
    }
    var result: array<vec4f, WIDTH>;
    var peak = LOWEST;
    var total = 0.0;

    let last = max(top, min(top + THREADS, existing.queries) - 1u);
    for (var start = visible_keys(top, existing).x / KEYS * KEYS; start < visible_keys(last, existing).y; start += KEYS) {
        workgroupBarrier();
        for (var i = thread; i < KEYS * DEPTH; i += THREADS) {
            keys[i] = key(head / p.sharing, start + i / DEPTH, i % DEPTH * 4u);
        }
        for (var i = thread; i < KEYS * WIDTH; i += THREADS) {
            values[i] = existing_value(head, start + i / WIDTH, left + i % WIDTH * 4u, existing.keys);
        }
        workgroupBarrier();
        for (var first = 0u; first < KEYS && start + first < visible.y; first += 4u) {
            var products: array<vec4f, 4>;
            for (var j = 0u; j < 4u; j++) { // unroll
                products[j] = vec4f();
                for (var d = 0u; d < DEPTH; d++) { // unroll
                    products[j] = fma(q[d], keys[(first + j) * DEPTH + d], products[j]);
                }
            }
            var added = vec4f();
            added = mask(head, row, start + first); // if MASKED
            let positions = start + first + vec4u(0u, 1u, 2u, 3u);
            let shown = is_shown(positions, visible, added);
            added -= steepness * distances(positions, row, existing); // if SLOPED
            let scores = select(vec4f(LOWEST), vec4f(1.0) * mat4x4f(products[0], products[1], products[2], products[3]) + added, shown);

            let highest = max(max(scores.x, scores.y), max(scores.z, scores.w));
            if highest > peak {
                let shrink = weight_of(peak, highest);
                peak = highest;
                total *= shrink;
                for (var d = 0u; d < WIDTH; d++) { // unroll
                    result[d] *= shrink;
                }
            }
            for (var j = 0u; j < 4u; j++) { // unroll
                let weight = select(0.0, weight_of(scores[j], peak), shown[j]);
                total += weight;
                for (var d = 0u; d < WIDTH; d++) { // unroll
                    result[d] = fma(vec4f(weight), values[(first + j) * WIDTH + d], result[d]);
                }
            }
        }
    }
    for (var d = 0u; d < WIDTH; d++) { // unroll
        let column = left + 4u * d;
        if row < p.queries && column < p.width {
            store((head * p.queries + row) * p.width + column, p.width - column, normalized(result[d], total));
        }
    }
}
