//! ResNet-18, with the names of timm's and torchvision's weights.

use wefter::{Pool, Result, nn::Layers, prelude::*};

/// The logits of `[batch, 3, height, width]`.
pub fn resnet18(net: &Layers, images: &Tensor, classes: usize) -> Result<Tensor> {
    let x = normed_conv(net, ["conv1", "bn1"], images, 64, 7, 2)?.relu()?;
    let mut x = x.max_pool(&[3, 3], Pool { stride: vec![2], padding: vec![1], ..Pool::default() })?;
    for (stage, width) in (1..).zip([64, 128, 256, 512]) {
        for index in 0..2 {
            x = block(&net.at(format!("layer{stage}.{index}")), &x, width)?;
        }
    }
    net.linear("fc", &x.mean([2, 3])?, classes)
}

/// A residual block. One that widens its input also halves its height and width.
fn block(net: &Layers, x: &Tensor, width: usize) -> Result<Tensor> {
    let (stride, shortcut) = match x.shape()[1] == width {
        true => (1, x.clone()),
        false => (2, normed_conv(net, ["downsample.0", "downsample.1"], x, width, 1, 2)?),
    };
    let inner = normed_conv(net, ["conv1", "bn1"], x, width, 3, stride)?.relu()?;
    normed_conv(net, ["conv2", "bn2"], &inner, width, 3, 1)?.add(shortcut)?.relu()
}

fn normed_conv(
    net: &Layers,
    [conv, norm]: [&str; 2],
    x: &Tensor,
    width: usize,
    side: usize,
    stride: usize,
) -> Result<Tensor> {
    let options = Conv { stride: vec![stride], padding: vec![side / 2], ..Conv::default() };
    net.batch_norm(norm, &net.without_bias().conv(conv, x, width, &[side, side], options)?)
}
