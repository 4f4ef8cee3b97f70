// Reduces each row of [rows, columns]. TEAM threads share a row and take CHUNKS quads each in a
// sweep. A long row is cut into p.parts of p.span columns, a whole number of sweeps, and the result
// is then [parts, rows].
// Needs terms_prepare(row, thread), terms(row, column) along the columns, the team `team`, and
// store(position, count, quad).

fn run(group: u32, thread: u32) {
    let part = group % p.parts;
    let row = group / p.parts * (THREADS / TEAM) + thread / TEAM;
    let lane = thread % TEAM;
    terms_prepare(row, thread);

    var totals = splat(team_identity());
    let end = min((part + 1u) * p.span, p.columns);
    for (var column = part * p.span + lane * 4u; column < end; column += TEAM * CHUNKS * 4u) {
        for (var i = 0u; i < CHUNKS; i++) { // unroll
            totals = team_combine(totals, terms(row, column + TEAM * 4u * i));
        }
    }
    let total = team_fold(totals, thread);
    if lane == 0u && row < p.rows {
        store(part * p.rows + row, 1u, splat(total));
    }
}
