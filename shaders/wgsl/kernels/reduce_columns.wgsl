// Reduces each row of [rows, columns] where it is neighbouring rows that lie together in memory, as
// in a sum over the first axis. ACROSS threads take a quad of rows each, and TEAM such sets take
// turns along the columns. Parts are as in reduce.wgsl.
// Needs terms(row, column) along the rows, the team `team`, and store(position, count, quad).

const ACROSS = THREADS / TEAM;

fn run(group: u32, thread: u32) {
    let tiles = div_ceil(p.rows, ACROSS * 4u);
    let part = group / tiles;
    let row = (group % tiles * ACROSS + thread % ACROSS) * 4u;
    let lane = thread / ACROSS;

    var totals = splat(team_identity());
    let end = min((part + 1u) * p.span, p.columns);
    for (var column = part * p.span + lane; column < end; column += TEAM * CHUNKS) {
        for (var i = 0u; i < CHUNKS; i++) { // unroll
            totals = team_combine(totals, terms(row, column + TEAM * i));
        }
    }
    totals = team_quad(totals, thread);
    if lane == 0u && row < p.rows {
        store(part * p.rows + row, p.rows - row, totals);
    }
}
