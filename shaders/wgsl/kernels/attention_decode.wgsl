// softmax(Q Kt + mask) V with a workgroup for each query, for when there are few. It takes THREADS
// keys at a time: first each thread scores one key, then ACROSS threads take a quad of the result
// each, and the sets of those take turns over the keys.
// If SPLIT, the keys are shared among p.parts workgroups, and each stores a record for
// attention_merge.wgsl: the quad (peak, total, 0, 0), then its unnormalized result.
// Needs what attention.wgsl does, and the teams `peak` and `total` of all threads and `turns` of
// those that share a quad.

const TURNS = THREADS / ACROSS;

var<workgroup> q: array<vec4f, DEPTH>;
var<workgroup> weights: array<f32, THREADS>;

fn run(group: u32, thread: u32) {
    let part = group % p.parts;
    let row = group / p.parts % p.queries;
    let head = group / p.parts / p.queries;
    let column = thread % ACROSS * 4u;

    if thread < DEPTH {
        q[thread] = query(head, row, thread * 4u);
    }
    let existing = agreed_counts(head, thread);
    let visible = visible_keys(row, existing);
    let span = div_ceil(visible.y - visible.x, p.parts);
    let end = min(visible.x + (part + 1u) * span, visible.y);
    var result = vec4f();
    var peak = LOWEST;
    var total = 0.0;

    for (var start = visible.x + part * span; start < end; start += THREADS) {
        let own = start + thread;
        var score = LOWEST;
        var shown = false;
        if own < end {
            var products = vec4f();
            for (var d = 0u; d < DEPTH; d++) { // unroll
                products = fma(q[d], key(head / p.sharing, own, 4u * d), products);
            }
            var added = vec4f();
            added = mask(head, row, own); // if MASKED
            shown = is_shown(vec4u(own), visible, added).x;
            added -= slope(head).x * distances(vec4u(own), row, existing); // if SLOPED
            score = select(LOWEST, dot(products, vec4f(1.0)) + added.x, shown);
        }
        let highest = max(peak, peak_one(score, thread));
        let shrink = weight_of(peak, highest);
        let weight = select(0.0, weight_of(score, highest), shown);
        peak = highest;
        total = total * shrink + weight;
        result *= shrink;
        workgroupBarrier();
        weights[thread] = weight;
        workgroupBarrier();
        for (var first = thread / ACROSS; first < min(THREADS, end - start); first += 4u * TURNS) {
            for (var j = 0u; j < 4u; j++) { // unroll
                let i = first + j * TURNS;
                result = fma(vec4f(weights[i]), existing_value(head, start + i, column, end), result);
            }
        }
    }
    total = total_one(total, thread);
    result = turns_quad(result, thread);

    if thread < ACROSS && column < p.width {
        let record = group * (div_ceil(p.width, 4u) + 1u) * 4u; // if SPLIT
        if thread == 0u { store(record, 4u, vec4f(peak, total, 0.0, 0.0)); } // if SPLIT
        store(record + 4u + column, 4u, result); // if SPLIT
        store(group * p.width + column, p.width - column, normalized(result, total)); // unless SPLIT
    }
}
