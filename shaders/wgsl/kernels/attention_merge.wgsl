// Joins the p.parts records that attention_decode.wgsl stored for each of p.rows queries. A thread
// takes one quad of the result.
// Needs records(position) and store(position, count, quad).

fn run(group: u32, thread: u32) {
    let quads = div_ceil(p.width, 4u);
    let row = (group * THREADS + thread) / quads;
    let column = (group * THREADS + thread) % quads * 4u;
    if row >= p.rows {
        return;
    }
    var result = vec4f();
    var peak = LOWEST;
    var total = 0.0;
    for (var part = 0u; part < p.parts; part++) {
        let record = (row * p.parts + part) * (quads + 1u) * 4u;
        let header = records(record);
        let highest = max(peak, header.x);
        let shrink = weight_of(peak, highest);
        let weight = weight_of(header.x, highest);
        peak = highest;
        total = total * shrink + header.y * weight;
        result = result * shrink + records(record + 4u + column) * weight;
    }
    store(row * p.width + column, p.width - column, normalized(result, total));
}
