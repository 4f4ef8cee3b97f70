// Evaluates an elementwise expression, a quad to each thread.
// Needs store(position, count) and the param len.

fn run(group: u32, thread: u32) {
    let position = (group * THREADS + thread) * 4u;
    if position < p.len {
        store(position, p.len - position);
    }
}
