"""Import some libraries and make the calls, and nothing else: floor.py COUNT BACKEND..."""

import sys

from calls import arrays, caller, geometries

functions = [caller(backend) for backend in sys.argv[2:]]
for number, (height, width, k, stride, padding) in enumerate(geometries(int(sys.argv[1]))):
    image, kernel = arrays(number, height, width, k)
    for function in functions:
        function(image, kernel, stride, padding)
