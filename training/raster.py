"""An orthographic z-buffer for triangle meshes."""

import numpy as np

from facenis.core.arrays import Array, Floats, Mask


def rasterise(
    points: Floats, triangles: Array, attributes: Floats, size: int
) -> tuple[Floats, Mask]:
    """Interpolate per-vertex attributes over the nearest surface, in a square image.

    `points` are (x, y, depth) in pixels, with depth growing towards the camera.
    Returns the (size, size, attributes) image and the pixels that the mesh covers.
    """
    corners = points[triangles]
    first = np.ceil(corners[..., :2].min(axis=1)).clip(0, size).astype(int)
    last = np.floor(corners[..., :2].max(axis=1)).clip(-1, size - 1).astype(int)
    extent = (last - first + 1).clip(0)
    counts = extent.prod(axis=1)

    # One row for each pixel of each triangle's bounding box.
    owner = np.repeat(np.arange(len(triangles)), counts)
    rank = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    pixels = first[owner] + np.stack(np.divmod(rank, extent[owner, 0])[::-1], axis=1)

    spokes = corners[owner, :, :2] - pixels[:, None]
    after, before = np.roll(spokes, -1, axis=1), np.roll(spokes, 1, axis=1)
    areas = after[..., 0] * before[..., 1] - after[..., 1] * before[..., 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = areas / areas.sum(axis=1, keepdims=True)
    inside = (weights >= -1e-6).all(axis=1)
    owner, pixels, weights = owner[inside], pixels[inside], weights[inside]

    near_first = np.argsort(-(weights * corners[owner, :, 2]).sum(axis=1), kind="stable")
    covered, nearest = np.unique((pixels @ [1, size])[near_first], return_index=True)
    seen = near_first[nearest]
    image = np.zeros((size * size, attributes.shape[1]), np.float32)
    image[covered] = np.einsum("pv,pva->pa", weights[seen], attributes[triangles[owner[seen]]])
    mask = np.zeros(size * size, bool)
    mask[covered] = True
    return image.reshape(size, size, -1), mask.reshape(size, size)


def vertex_normals(vertices: Floats, triangles: Array) -> Floats:
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    normals = np.zeros_like(vertices)
    np.add.at(normals, triangles, np.cross(b - a, c - a)[:, None])
    return np.asarray(normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12))
