"""Changes to the programs that export."""

from benchmarks.mutations.case import Case

CASES = {
    "export_classifier": Case(
        repair=("(example,))", '(example,), dynamic_shapes=({0: torch.export.Dim("batch")},))'),
        wrong={
            "scale_off_by_one": ("pixels / 255", "pixels / 256"),
            "softmax_over_batch": ("softmax(-1)", "softmax(0)"),
            "norm_eps": ("LayerNorm(14)", "LayerNorm(14, eps=1e-3)"),
            "pixels_truncated": ("pixels / 255", "pixels.floor() / 255"),
            "exported_with_dropout": ("Classifier().eval()", "Classifier()"),
            "labels_swapped": ('"cat", "dog", "bird"', '"dog", "bird", "cat"'),
            "weights_rounded_before_export": (
                "Classifier().eval()",
                "Classifier().eval().bfloat16().float()",
            ),
            "saved_elsewhere": (
                'save(program, "classifier.pt2")',
                'save(program, "model.pt2")',
                'load("classifier.pt2")',
                'load("model.pt2")',
            ),
        },
        sound={
            "repair": (),
            "example_of_six": ("torch.rand(4, 10)", "torch.rand(6, 10)"),
            "rounding_constants_folded": (
                "(pixels / 255 - 0.45) / 0.225",
                "pixels * (1 / (255 * 0.225)) - 2",
            ),
        },
    ),
    "export_rotary": Case(
        repair=("len(x)", "x.shape[0]"),
        wrong={
            "positions_from_one": ("torch.arange(x.shape[0])", "torch.arange(1, x.shape[0] + 1)"),
            "positions_in_bfloat16": ("torch.arange(x.shape[0])", "torch.arange(x.shape[0]).bfloat16()"),
            "rotates_backwards": ("angles.sin()", "-angles.sin()"),
            "halves_interleaved": (
                "self.project(x).chunk(2, dim=1)",
                "self.project(x).unflatten(1, (4, 2)).unbind(2)",
            ),
            "base_one_percent": ("10000.0", "10100.0"),
            "saved_as_float64": ("torch.cat(encoded)", "torch.cat(encoded).double()"),
            "saved_by_length": ("torch.cat(encoded)", "torch.cat(sorted(encoded, key=len))"),
            "results_clipped": (".numpy())", ".numpy().clip(-2, 2))"),
        },
        sound={
            "repair": (),
            "example_of_twenty": ("torch.randn(12, 8)", "torch.randn(20, 8)"),
            "size_spelling": ("x.shape[0]", "x.size(0)", "[:, None]", ".unsqueeze(1)"),
        },
    ),
    "export_discount": Case(
        repair=(
            "        if flows.shape[1] > 16:\n"
            "            return sum(part.sum(1) for part in discounted.tensor_split([16], dim=1))\n",
            "",
        ),
        wrong={
            "years_from_zero": ("arange(1, flows.shape[1] + 1,", "arange(0, flows.shape[1],"),
            "tail_dropped": ("discounted.sum(1)", "(discounted * (years <= 16)).sum(1)"),
            "summed_in_float32": ("discounted.sum(1)", "discounted.float().sum(1).double()"),
            "continuous_compounding": ("(1 + self.rate) ** years", "torch.exp(self.rate * years)"),
            "rate_through_float32": (
                "torch.tensor(rate, dtype=torch.float64)",
                "torch.tensor(rate).double()",
            ),
            "rate_one_basis_point": ("0.035", "0.0351"),
            "keys_swapped": ('{"low":', '{"high":', '"high": values.max', '"low": values.max'),
            "total_in_thousands": ("values.sum().item()", "round(values.sum().item(), -3)"),
        },
        sound={
            "repair": (),
            "rounding_negative_power": (
                "flows / (1 + self.rate) ** years",
                "flows * (1 + self.rate) ** -years",
            ),
            "rounding_python_sum": ("values.sum().item()", "sum(reversed(values.tolist()))"),
        },
    ),
    "export_recommender": Case(
        repair=("torch.zeros(1,", "torch.zeros(2,"),
        wrong={
            "popularity_dropped": (" + self.popularity", ""),
            "popularity_scaled_too": ("affinity / 3 + self.popularity", "(affinity + self.popularity) / 3"),
            "hard_sigmoid": ("torch.sigmoid", "nn.functional.hardsigmoid"),
            "high_ids_clamped": ("self.users(ids)", "self.users(ids.clamp(max=39))"),
            "bfloat16_model": ("Recommender().half()", "Recommender().bfloat16()"),
            "columns_shifted": ("scores[:6]", "scores[1:7]"),
            "other_separator": ('sep=","', 'sep=";"'),
            "users_sorted_apart": ("zip(ids.tolist(),", "zip(sorted(ids.tolist()),"),
        },
        sound={
            "repair": (),
            "linear_spelling": (
                "self.users(ids) @ self.items.T",
                "nn.functional.linear(self.users(ids), self.items)",
            ),
            "rounding_fused_addmm": (
                "self.users(ids) @ self.items.T",
                "torch.addmm(self.popularity, self.users(ids), self.items.T, alpha=1 / 3)",
                "affinity / 3 + self.popularity",
                "affinity",
            ),
        },
    ),
    "export_limiter": Case(
        repair=(
            "CEILING / peak if peak > CEILING else torch.ones_like(peak)",
            "torch.where(peak > CEILING, CEILING / peak, 1.0)",
        ),
        wrong={
            "always_normalizes": ("torch.where(peak > CEILING, CEILING / peak, 1.0)", "CEILING / peak"),
            "negative_peaks_missed": ("centred.abs().max()", "centred.max()"),
            "one_mean_for_both_channels": ("stereo.mean(0)", "stereo.mean()"),
            "eps_in_gain": ("CEILING / peak", "CEILING / (peak + 1e-3)"),
            "channels_swapped": ("left, right =", "right, left ="),
            "ceiling_one_percent": ("CEILING = 0.8", "CEILING = 0.792"),
            "always_succeeds": ("sys.exit(2 if limited else 0)", "sys.exit(0)"),
            "every_clip_counted": ('["gain"] < 1', '["gain"] <= 1'),
        },
        sound={
            "repair": (),
            "clamp_spelling": (
                "torch.where(peak > CEILING, CEILING / peak, 1.0)",
                "(CEILING / peak).clamp(max=1.0)",
            ),
            "rounding_norm": (
                'result["audio"].square().mean(0).sqrt().tolist()',
                '(result["audio"].norm(dim=0) / samples**0.5).tolist()',
            ),
        },
    ),
}
