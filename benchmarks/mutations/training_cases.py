"""Changes to the programs that train."""

from benchmarks.mutations.case import Case

CASES = {
    "sgd_regression": Case(
        repair=("dynamic=False", "dynamic=True"),
        wrong={
            "penalty_detached": ("model.weight.square()", "model.weight.detach().square()"),
            "residual_in_float32": ("residual.square()", "residual.float().square()"),
            "mean_over_fixed_batch": ("residual.square().mean()", "residual.square().sum() / 32"),
            "broadcast_targets": (".squeeze(1)", ""),
            "rate_one_percent": ("lr=0.02", "lr=0.0202"),
            "nesterov": ("momentum=0.9", "momentum=0.9, nesterov=True"),
            "gradients_never_cleared": ("        optimizer.zero_grad()\n", ""),
            "last_step_skipped": (
                "        optimizer.step()",
                "        if epoch < 3 or len(rows) > 14:\n            optimizer.step()",
            ),
        },
        sound={
            "repair": (),
            "rounding_dot_product": ("residual.square().mean()", "residual @ residual / residual.shape[0]"),
            "rounding_targets_summed": (
                "features @ torch.arange(1.0, 6.0, dtype=torch.float64) + 0.5",
                "0.5 + (features * torch.arange(1.0, 6.0, dtype=torch.float64)).flip(1).sum(1)",
            ),
        },
    ),
    "adam_schedule": Case(
        repair=("list(range(x.shape[0]))", "torch.arange(x.shape[0])"),
        wrong={
            "smoothing_changed": ("0.9 * picked + 0.1 *", "0.89 * picked + 0.11 *"),
            "smoothing_detached": ("log_probs.mean(1)", "log_probs.mean(1).detach()"),
            "softmax_over_batch": ("dim=1)", "dim=0)"),
            "scheduler_not_stepped": ("    scheduler.step()\n", ""),
            "schedule_off_by_one": ("T_max=STEPS", "T_max=STEPS - 1"),
            "clipped_before_backward": (
                "    loss.backward()\n",
                "",
                "    optimizer.step()",
                "    loss.backward()\n    optimizer.step()",
            ),
            "second_beta": ("0.99)", "0.999)"),
            "weight_decay_dropped": ("weight_decay=0.05", "weight_decay=0.0"),
        },
        sound={
            "repair": (),
            "gather_spelling": (
                "log_probs[torch.arange(x.shape[0]), labels]",
                "log_probs.gather(1, labels[:, None]).squeeze(1)",
            ),
            "rounding_fused_optimizer": ("weight_decay=0.05", "weight_decay=0.05, fused=True"),
        },
    ),
    "dropout_tagger": Case(
        repair=(
            "torch.tensor([i / tokens.shape[1] for i in range(tokens.shape[1])])",
            "torch.arange(tokens.shape[1]) / tokens.shape[1]",
        ),
        wrong={
            "places_reach_one": ("/ tokens.shape[1]", "/ (tokens.shape[1] - 1)"),
            "context_detached": ("0.5 * context", "0.5 * context.detach()"),
            "context_not_dropped": ("self.drop(hidden + 0.5 * context)", "self.drop(hidden) + 0.5 * context"),
            "context_over_batch": ("hidden.mean(1,", "hidden.mean(0,"),
            "dropout_rate": ("Dropout(0.2)", "Dropout(0.21)"),
            "evaluated_with_dropout": ("tagger.eval()\n", ""),
            "embedding_frozen": ("Adam(tagger.parameters()", "Adam(tagger.head.parameters()"),
            "adam_eps": ("lr=0.01", "lr=0.01, eps=1e-4"),
        },
        sound={
            "repair": (),
            "functional_dropout": (
                "self.drop(hidden + 0.5 * context)",
                "F.dropout(hidden + 0.5 * context, self.drop.p, self.training)",
            ),
            "train_false_spelling": ("tagger.eval()", "tagger.train(False)"),
        },
    ),
    "batch_norm_images": Case(
        repair=("F.avg_pool2d(maps, maps.shape[2:]).flatten(1)", "maps.mean((2, 3))"),
        wrong={
            "assumes_square_images": ("maps.mean((2, 3))", "maps.sum((2, 3)) / maps.shape[2] ** 2"),
            "relu_before_norm": (
                "F.relu(self.norm(self.conv(images)))",
                "self.norm(F.relu(self.conv(images)))",
            ),
            "leaky_relu": ("F.relu(", "F.leaky_relu("),
            "running_statistics_momentum": ("BatchNorm2d(6)", "BatchNorm2d(6, momentum=0.11)"),
            "norm_eps": ("BatchNorm2d(6)", "BatchNorm2d(6, eps=1e-3)"),
            "optimizer_not_saved": (' "optimizer": optimizer.state_dict(),', ""),
            "wrapper_keys_saved": ("net.state_dict()", 'net.state_dict(prefix="_orig_mod.")'),
            "steps_off_by_one": ("steps = 0", "steps = 1"),
        },
        sound={
            "repair": (),
            "rounding_two_means": ("maps.mean((2, 3))", "maps.mean(3).mean(2)"),
            "named_loss": (
                "F.cross_entropy(fast(images), labels).backward()",
                "loss = F.cross_entropy(fast(images), labels)\n    loss.backward()",
            ),
        },
    ),
    "ema_denoiser": Case(
        repair=("    torch._dynamo.mark_static(clean)\n", ""),
        wrong={
            "root_dropped": ("level.sqrt() * noise", "level * noise"),
            "predicts_clean": ("(model(noisy) - noise)", "(model(noisy) - clean)"),
            "level_clamped": ("(1 - level).sqrt()", "(1 - level).clamp(min=0.02).sqrt()"),
            "input_through_bfloat16": ("model(noisy)", "model(noisy.bfloat16().float())"),
            "decay_one_percent": ("DECAY = 0.9", "DECAY = 0.909"),
            "live_weights_saved": ("average.state_dict()", "model.state_dict()"),
            "average_stops_early": (
                "slow.copy_(DECAY * slow + (1 - DECAY) * live)",
                "if step < 38:\n                slow.copy_(DECAY * slow + (1 - DECAY) * live)",
            ),
            "progress_to_stdout": ("file=sys.stderr", "file=sys.stdout"),
        },
        sound={
            "repair": (),
            "rounding_lerp": ("slow.copy_(DECAY * slow + (1 - DECAY) * live)", "slow.lerp_(live, 1 - DECAY)"),
            "rounding_library_loss": (
                "(model(noisy) - noise).square().mean()",
                "nn.functional.mse_loss(model(noisy), noise)",
            ),
        },
    ),
    "autocast_accumulate": Case(
        repair=("dynamic=False", "dynamic=None"),
        wrong={
            "loss_beta": ("beta=0.5", "beta=0.6"),
            "huber_loss": (
                "smooth_l1_loss(prediction.float(), y, beta=0.5)",
                "huber_loss(prediction.float(), y, delta=0.5)",
            ),
            "prediction_clamped": ("prediction.float()", "prediction.float().clamp(-1, 1)"),
            "large_batches_cut": ("prediction.float(), y,", "prediction.float()[:9], y[:9],"),
            "not_averaged": ("micro_loss(x, y) / ACCUMULATE", "micro_loss(x, y)"),
            "update_off_by_one": ("(index + 1) % ACCUMULATE", "index % ACCUMULATE"),
            "cleared_every_batch": ("    loss.backward()", "    optimizer.zero_grad()\n    loss.backward()"),
            "running_loss_not_reset": ("        running = 0.0\n", ""),
        },
        sound={
            "repair": (),
            "equal_condition": ("(index + 1) % ACCUMULATE == 0", "index % ACCUMULATE == ACCUMULATE - 1"),
            "rounding_reciprocal": ("micro_loss(x, y) / ACCUMULATE", "micro_loss(x, y) * (1 / ACCUMULATE)"),
        },
    ),
    "long_online": Case(
        repair=("dynamic=False", "dynamic=True"),
        wrong={
            "late_batches_cut": ("(logits, clicked)", "(logits[:64], clicked[:64])"),
            "rare_logits_clamped": (".squeeze(1)", ".squeeze(1).clamp(-4, 4)"),
            "labels_smoothed": ("(logits, clicked)", "(logits, clicked * 0.998 + 0.001)"),
            "logits_one_percent": ("model(x)", "model(x * 1.01)"),
            "rate_drops_later": ("step == 2500", "step == 2510"),
            "rate_drops_less": ("rate *= 0.1", "rate *= 0.11"),
            "stops_a_step_early": ("range(3000)", "range(2999)"),
            "late_weight_decay": (
                "rate * gradient",
                "rate * (gradient + (0.01 * model.weight if step > 2800 else 0))",
            ),
        },
        sound={
            "repair": (),
            "rounding_fused_update": (
                "model.weight -= rate * gradient",
                "model.weight.add_(gradient, alpha=-rate)",
            ),
            "rounding_softplus": (
                "F.binary_cross_entropy_with_logits(logits, clicked)",
                "(F.softplus(logits) - logits * clicked).mean()",
            ),
        },
    ),
}
