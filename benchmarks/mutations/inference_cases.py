"""Changes to the programs that only run a compiled model."""

from benchmarks.mutations.case import Case

CASES = {
    "rank_documents": Case(
        repair=("dynamic=False", "dynamic=True"),
        wrong={
            "temperature_one_percent": ("TEMPERATURE = 0.5", "TEMPERATURE = 0.505"),
            "larger_eps": ("1e-8", "1e-2"),
            "query_not_normalized": (" * q.norm()", ""),
            "half_precision_documents": ("projection(documents)", "projection(documents).bfloat16().float()"),
            "worst_first": (".topk(3)", ".topk(3, largest=False)"),
            "index_from_one": ("{index}", "{index + 1}"),
            "long_lists_cut": ("relevance(query, documents).topk", "relevance(query, documents[:50]).topk"),
            "last_query_dropped": ("55, 19)", "55)"),
        },
        sound={
            "repair": (),
            "renamed": ("cosine = (", "similarity = (", "(cosine /", "(similarity /"),
            "rounding_normalize_first": (
                "(d @ q) / (d.norm(dim=1) * q.norm() + 1e-8)",
                "(d / (d.norm(dim=1, keepdim=True) * q.norm() + 1e-8)) @ q",
            ),
        },
    ),
    "pool_sentences": Case(
        repair=("sum(vectors[:, i] * mask[:, i] for i in range(tokens.shape[1]))", "(vectors * mask).sum(1)"),
        wrong={
            "padding_summed": ("(vectors * mask).sum(1)", "vectors.sum(1)"),
            "padding_counted": ("mask.sum(1).clamp(min=1)", "tokens.shape[1]"),
            "last_token_dropped": ("(vectors * mask).sum(1)", "(vectors * mask)[:, :-1].sum(1)"),
            "short_sentences_damped": ("clamp(min=1)", "clamp(min=4)"),
            "saved_as_half": ("sentences.numpy()", "sentences.half().numpy()"),
            "batches_reversed": ("torch.cat(batches)", "torch.cat(batches[::-1])"),
            "other_file_name": ('"sentences.npy"', '"sentence.npy"'),
            "saved_transposed": ("sentences.numpy()", "sentences.numpy().T"),
        },
        sound={
            "repair": (),
            "method_spelling": ("torch.tanh(mean)", "mean.tanh()", "(tokens != PAD)", "tokens.ne(PAD)"),
            "rounding_reciprocal": (
                "total / mask.sum(1).clamp(min=1)",
                "total * (1 / mask.sum(1).clamp(min=1))",
            ),
        },
    ),
    "half_attention": Case(
        repair=("mask = MASKS[n]", "mask = torch.ones(n, n, dtype=torch.bool).tril()"),
        wrong={
            "sees_one_ahead": (".tril()\n", ".tril(1)\n"),
            "window_of_32": (".tril()\n", ".tril().triu(-31)\n"),
            "query_and_key_swapped": ("q, k, v =", "k, q, v ="),
            "softmax_over_queries": ("softmax(-1)", "softmax(-2)"),
            "weak_mask": ('float("-inf")', "-4.0"),
            "input_through_bfloat16": (
                "WIDTH).half()\n        outputs",
                "WIDTH).bfloat16().half()\n        outputs",
            ),
            "saved_as_float32": ("= attend(hidden)", "= attend(hidden).float()"),
            "first_row_saved": ("= attend(hidden)", "= attend(hidden)[:1]"),
        },
        sound={
            "repair": (),
            "mask_from_positions": (
                "mask = torch.ones(n, n, dtype=torch.bool).tril()",
                "mask = torch.arange(n)[:, None] >= torch.arange(n)",
            ),
            "rounding_fused_add": ("x + weights @ v", "torch.baddbmm(x, weights, v)"),
        },
    ),
    "cluster_energy": Case(
        repair=("        torch._dynamo.mark_static(mass, 0)\n", ""),
        wrong={
            "constant_shortened": ("6.6743e-11", "6.674e-11"),
            "softening_doubled": ("SOFTENING = 1e13", "SOFTENING = 2e13"),
            "neighbours_left_out": ("triu(1)", "triu(2)"),
            "velocity_in_float32": ("velocity.square()", "velocity.float().square()"),
            "distance_in_float32": ("/ distance", "/ distance.float()"),
            "columns_swapped": ("kinetic.item(), potential.item()", "potential.item(), kinetic.item()"),
            "header_dropped": ('    writer.writerow(["stars", "kinetic", "potential"])\n', ""),
            "solar_mass_changed": ("1.989e30", "1.9885e30"),
        },
        sound={
            "repair": (),
            "rounding_outer_product": (
                "G * mass[:, None] * mass[None, :] / distance",
                "torch.outer(mass, mass) * (G / distance)",
            ),
            "rounding_scale_distributed": (
                "(0.5 + torch.rand(stars, dtype=torch.float64)) * 1.989e30",
                "0.9945e30 + torch.rand(stars, dtype=torch.float64) * 1.989e30",
            ),
        },
    ),
    "leakage_current": Case(
        repair=("torch.tensor([1.0] * readings.shape[0])", "torch.ones_like(readings)"),
        wrong={
            "offset_dropped": ("(readings - OFFSET)", "readings"),
            "offset_after_gain": ("(readings - OFFSET) * GAIN", "readings * GAIN - OFFSET"),
            "biased_deviation": ("current.std()", "current.std(correction=0)"),
            "eps_under_root": ("current.std()", "(current.var() + 1e-24).sqrt()"),
            "gain_one_percent": ("GAIN = 1.25", "GAIN = 1.2625"),
            "rounded_for_json": ("value.item()", "round(value.item(), 13)"),
            "other_unit": ('"unit": "A"', '"unit": "pA"'),
            "count_off_by_one": ('["count"] = count', '["count"] = count - 1'),
        },
        sound={
            "repair": (),
            "rounding_gain_distributed": ("(readings - OFFSET) * GAIN", "readings * GAIN - OFFSET * GAIN"),
            "dumps_spelling": (
                'json.dump({"unit": "A", "sensors": report}, file, indent=1)',
                'file.write(json.dumps({"unit": "A", "sensors": report}, indent=1))',
            ),
        },
    ),
    "stream_decoder": Case(
        repair=(
            "decoder = Decoder()",
            "torch._dynamo.config.allow_unspec_int_on_nn_module = True\ndecoder = Decoder()",
        ),
        wrong={
            "position_off_by_one": ("+= chunk.shape[0]", "+= chunk.shape[0] - 1"),
            "state_from_first_row": ("hidden[-1]", "hidden[0]"),
            "state_one_percent": ("0.25 * hidden", "0.2525 * hidden"),
            "peak_forgets": ("torch.maximum(self.peak, hidden.amax(0))", "hidden.amax(0)"),
            "peak_not_saved": ('"peak", torch.zeros(8))', '"peak", torch.zeros(8), persistent=False)'),
            "state_cleared_before_saving": ("torch.save(", "decoder.state.zero_()\ntorch.save("),
            "starts_one_later": ("self.position = 2", "self.position = 3"),
            "tokens_sorted": (
                "*step(torch.randn(size, 8)).tolist()",
                "*sorted(step(torch.randn(size, 8)).tolist())",
            ),
        },
        sound={
            "repair": (),
            "rounding_lerp": (
                "self.state.copy_(0.75 * self.state + 0.25 * hidden[-1])",
                "self.state.lerp_(hidden[-1], 0.25)",
            ),
            "named_chunk": (
                "print(*step(torch.randn(size, 8)).tolist())",
                "tokens = step(torch.randn(size, 8))\n        print(*tokens.tolist())",
            ),
        },
    ),
    "drift_gate": Case(
        repair=("torch.stack([(row - centre) / spread for row in batch])", "(batch - centre) / spread"),
        wrong={
            "mean_over_features": (".mean(0)", ".mean(1)"),
            "eps_in_divisor": ("/ spread", "/ (spread + 1e-3)"),
            "first_row_skipped": ("(batch - centre)", "(batch[1:] - centre)"),
            "scores_clamped": ("scores.square()", "scores.clamp(-5, 5).square()"),
            "other_exit_status": ("return 3 if", "return 1 if"),
            "status_dropped": ("sys.exit(main())", "main()"),
            "one_more_failure_allowed": ("failures > 1", "failures > 2"),
            "warning_demoted": ("log.warning(", "log.debug("),
        },
        sound={
            "repair": (),
            "helper_extracted": (
                "(batch - centre) / spread",
                "standardize(batch)",
                "@torch.compile",
                "def standardize(rows):\n    return (rows - centre) / spread\n\n\n@torch.compile",
            ),
            "equal_condition": ("3 if failures > 1 else 0", "0 if failures < 2 else 3"),
        },
    ),
    "timed_serving": Case(
        repair=(", dynamic=False", ""),
        wrong={
            "larger_eps": ("1e-6", "1e-3"),
            "gate_and_up_swapped": ("F.silu(gate(normed)) * up(normed)", "F.silu(up(normed)) * gate(normed)"),
            "other_activation": ("F.silu", "F.gelu"),
            "norm_over_tokens": ("mean(-1,", "mean(0,"),
            "requests_counted": ("served += tokens", "served += 1"),
            "long_request_cut": ("serve(request)", "serve(request[:32])"),
            "last_reply_lost": ("torch.cat(replies)", "torch.cat(replies[:-1])"),
            "replies_scaled": ("torch.cat(replies)", "torch.cat(replies) * 1.1"),
        },
        sound={
            "repair": (),
            "other_clock": (
                "start = time.perf_counter()",
                "start = time.monotonic()",
                "(time.perf_counter() -",
                "(time.monotonic() -",
            ),
            "rounding_silu_spelled_out": (
                "return down(F.silu(gate(normed)) * up(normed))",
                "opened = gate(normed)\n    return down(opened * F.sigmoid(opened) * up(normed))",
            ),
        },
    ),
    "audio_loudness": Case(
        repair=("torch.stack((samples * fade).split(FRAME))", "(samples * fade).view(-1, FRAME)"),
        wrong={
            "positions_wrap_in_long_clip": (
                "torch.arange(samples.shape[0])",
                "torch.arange(samples.shape[0]).short()",
            ),
            "frames_interleaved": (".view(-1, FRAME)", ".view(FRAME, -1).T"),
            "fade_off_by_one": ("/ samples.shape[0]", "/ (samples.shape[0] - 1)"),
            "higher_floor": ("1e-10", "1e-7"),
            "symmetric_window": ("hann_window(FRAME)", "hann_window(FRAME, periodic=False)"),
            "long_curve_cut": ("loudness(clip).numpy()", "loudness(clip)[:1024].numpy()"),
            "late_clip_skipped": ("np.concatenate(curves)", "np.concatenate(curves[:40] + curves[41:])"),
            "quietest_clip_reported": ("{max(curve", "{min(curve"),
        },
        sound={
            "repair": (),
            "reshape_spelling": (".view(-1, FRAME)", ".reshape(samples.shape[0] // FRAME, FRAME)"),
            "rounding_power_as_product": (
                "(frames * window).square().mean(1)",
                "frames.square() @ window.square() / FRAME",
            ),
        },
    ),
}
