"""mahotas filters one plane and keeps its size. Strides, channels and the rest are composed."""

import mahotas

MODES = {"zeros": "constant", "replicate": "nearest", "reflect": "mirror", "symmetric": "reflect"}


def convolve(image, kernel, border):
    return mahotas.convolve(image, kernel, mode=MODES[border])


convolve.conformance = {
    "plane": "same",
    "borders": list(MODES),
    "dtypes": ["float32", "float64"],
    "conventions": {"same": "k//2"},
    # mahotas 1.4.19 reads outside the image where `reflect` must mirror it four times or more.
    "only": [{"images_in_pad": "< 4"}, {"border": "!= symmetric"}],
}
