// Evaluates an expression over [rows, columns] that includes reductions of its own row, as softmax
// and the norms do. TEAM threads share a row and take CHUNKS quads each in a sweep. Where HOLDS is
// set, one sweep covers the row, which is then read from memory only once.
// Needs store_prepare(row, thread) and store(row, column, count).

const SWEEP = TEAM * CHUNKS * 4u;

// Which of the quads that the thread holds is being worked on.
var<private> chunk: u32;

fn sweep(row: u32, first: u32) {
    for (var i = 0u; i < CHUNKS; i++) { // unroll
        let column = first + TEAM * 4u * i;
        if column < p.columns {
            chunk = i;
            store(row, column, p.columns - column);
        }
    }
}

fn run(group: u32, thread: u32) {
    let row = group * (THREADS / TEAM) + thread / TEAM;
    let first = thread % TEAM * 4u;
    store_prepare(row, thread);
    if row < p.rows {
        sweep(row, first); // if HOLDS
        for (var column = first; column < p.columns; column += SWEEP) { sweep(row, column); } // unless HOLDS
    }
}
