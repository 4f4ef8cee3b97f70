// One pass of a merge sort of p.len distinct uint64s: joins each p.ways sorted runs of p.run keys.
// A thread takes one key, and finds its place by counting the smaller keys of every run.
// Needs keys(position) and store(position, count, quad).

fn run(group: u32, thread: u32) {
    let position = group * THREADS + thread;
    if position >= p.len {
        return;
    }
    let own = keys(position)[0];
    let first = position / p.run / p.ways * p.ways;
    var destination = first * p.run;
    for (var other = first; other < min(first + p.ways, div_ceil(p.len, p.run)); other++) {
        let start = other * p.run;
        var low = start;
        var high = min(start + p.run, p.len);
        while low < high {
            let middle = (low + high) / 2u;
            if u64_lt(keys(middle)[0], own) {
                low = middle + 1u;
            } else {
                high = middle;
            }
        }
        destination += low - start;
    }
    store(destination, 1u, splat(own));
}
