// What templates share for working on the Element and Quad of their kernel.

fn splat(value: Element) -> Quad {
    return Quad(value, value, value, value);
}

fn transposed(block: array<Quad, 4>) -> array<Quad, 4> {
    return array(
        Quad(block[0][0], block[1][0], block[2][0], block[3][0]),
        Quad(block[0][1], block[1][1], block[2][1], block[3][1]),
        Quad(block[0][2], block[1][2], block[2][2], block[3][2]),
        Quad(block[0][3], block[1][3], block[2][3], block[3][3]),
    );
}
