"""Training from PyTorch. Run by python-test.sh, in a folder where the synthetic recipe has run."""

import contextlib
import copy
import ctypes
import gc
import io
import itertools
import os
import pickle
import re
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cortado
import numpy as np
import torch
from cortado.torch import ChainLoss, NaturalGradientLinear, NaturalGradientSGD
from python_package import DEVICES, MERGED, shell
from torch.testing import assert_close
from torch.utils.data import DataLoader

needs_gpu = unittest.skipUnless(torch.cuda.is_available(), "no GPU")
NETWORK = """input-node name=input dim=20
component name=a type=NaturalGradientAffineComponent input-dim=20 output-dim=30 param-stddev=0.02 \
max-change=0.05 l2-regularize=0.5 rank-in=5 alpha=2 update-period=2
component name=squash type=TanhComponent dim=30
component name=b type=TdnnComponent input-dim=30 output-dim=9 time-offsets=-3,0 use-bias=false \
max-change=0.75 learning-rate-factor=2 orthonormal-constraint={}
component name=c type=NaturalGradientAffineComponent input-dim=9 output-dim=42 max-change=0.2
component-node name=a component=a input=input
component-node name=squash component=squash input=a
component-node name=b component=b input=squash
component-node name=c component=c input=b
output-node name=output input=c
"""


def setUpModule():
    shell(f"nnet3-chain-copy-egs '{MERGED}' ark,scp:merged.ark,merged.scp")


def network(constraint=0, **options):
    """The same, for input at the output's frame rate."""
    first = {"max_change": 0.05, "l2_regularize": 0.5, "rank_in": 5, "alpha": 2, "update_period": 2}
    second = {"learning_rate_factor": 2, "orthonormal_constraint": constraint}
    return torch.nn.Sequential(
        NaturalGradientLinear(20, 30, **first, **options),
        torch.nn.Tanh(),
        NaturalGradientLinear(30, 9, False, time_offsets=(-1, 0), **second, **options),
        NaturalGradientLinear(9, 42, max_change=0.2, **options),
    )


def vector_of(model):
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach().cpu()


def vector_in(raw):
    lists = re.findall(r"Params>\s+\[([^]]*)]", shell(f"nnet3-copy --binary=false {raw} -"))
    return torch.tensor([float(word) for word in " ".join(lists).split()])


def examples(count):
    return list(cortado.read_chain_examples("ark:merged.ark"))[:count]


def features_of(example, device):
    times = [example.output_times[0] - 3, *example.output_times]
    rows = [example.input_times["input"].index(time) for time in times]
    return torch.from_numpy(example.inputs["input"][:, rows]).transpose(0, 1).to(device)


def train(model, optimizer, minibatches, dtype=None, scaler=None):
    loss, device = ChainLoss("lang/den.fst"), model[0].weight.device
    scaler = scaler or torch.amp.GradScaler(enabled=False)
    for example in minibatches:
        optimizer.zero_grad()
        with torch.autocast(device.type, dtype, enabled=dtype is not None):
            value = loss(model(features_of(example, device)).transpose(0, 1), example)
        scaler.scale(value).backward()
        scaler.step(optimizer, l2_scale=example.output_shape[0])
        scaler.update()


def difference(actual, expected, start):
    """As a share of the distance that was expected to be moved."""
    return ((actual - expected).norm() / (expected - start).norm()).item()


class Steps(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def beside_the_trainer(self, count, constraint=0, momentum=0, seeds=(0,)):
        """For each device, how far its result is from that of each seed."""
        Path("own.config").write_text(NETWORK.format(constraint))
        shell("nnet3-init own.config - | nnet3-copy --learning-rate=0.004 - own.raw")
        start, results = vector_in("own.raw"), []
        for seed in seeds:
            shell(
                f"nnet3-chain-train --use-gpu=no --max-param-change=0.25 --momentum={momentum} "
                f"--srand={seed} own.raw lang/den.fst 'scp:head -n {count} merged.scp |' next.raw"
            )
            results.append(vector_in("next.raw"))
        for device in DEVICES:
            model = network(constraint)
            torch.nn.utils.vector_to_parameters(start.clone(), model.parameters())
            options = {"max_param_change": 0.25, "momentum": momentum, "constraint_period": 1}
            train(model, NaturalGradientSGD(model.to(device), 0.004, **options), examples(count))
            yield [difference(vector_of(model), result, start) for result in results]

    def test_they_are_the_trainers(self):
        for momentum in 0, 0.6:
            for (distance,) in self.beside_the_trainer(24, momentum=momentum):
                self.assertLess(distance, 0.005)

    def test_the_constraint_is_the_trainers(self):
        # The trainer applies it for one seed in four.
        for constraint in -1, 1.5:
            for distances in self.beside_the_trainer(1, constraint, seeds=range(8)):
                self.assertLess(min(distances), 0.005)
                self.assertGreater(max(distances), 0.05)

    def test_without_estimates_the_layer_is_a_convolution(self):
        for device in DEVICES:
            layer = NaturalGradientLinear(5, 3, time_offsets=(-2, 0, 2), rank_in=0, rank_out=0)
            x = torch.randn(9, 4, 5, device=device, requires_grad=True)
            leaves, output = [x, *layer.to(device).parameters()], layer(x)
            kernel = layer.weight.view(3, 3, 5).mT.double()
            frames = x.permute(1, 2, 0).double()
            plain = torch.conv1d(frames, kernel, layer.bias.double(), dilation=2).permute(2, 0, 1)
            assert_close(output, plain.float())
            slopes = (torch.autograd.grad(y.square().sum(), leaves) for y in (output, plain))
            assert_close(*slopes, rtol=1e-4, atol=1e-4)

    def test_another_optimizer_gets_the_same_gradients(self):
        for device in DEVICES:
            first = network().to(device)
            second = copy.deepcopy(first)
            optimizers = NaturalGradientSGD(first, 0), torch.optim.SGD(second.parameters(), 0)
            for x in torch.randn(16, 9, 8, 20, device=device):
                for model, optimizer in zip((first, second), optimizers):
                    optimizer.zero_grad()
                    model(x).square().mean().backward()
                    optimizer.step()
            assert_close(first[2].weight.grad, second[2].weight.grad, rtol=1e-3, atol=1e-5)

    def test_a_checkpoint_resumes_on_any_device(self):
        minibatches = examples(20)
        for before, after in itertools.product(DEVICES, repeat=2):
            model, fresh = network(-1).to(before), network(-1).to(after)
            optimizer = NaturalGradientSGD(model, 0.004, momentum=0.5)
            train(model, optimizer, minibatches[:13])
            torch.save([model.state_dict(), optimizer.state_dict()], file := io.BytesIO())
            start, pickled = vector_of(model), pickle.loads(pickle.dumps((model, optimizer)))
            loaded = fresh, NaturalGradientSGD(fresh, 1, momentum=0.5)
            train(*loaded, minibatches[:2])
            for part, state in zip(loaded, torch.load(io.BytesIO(file.getvalue()), "cpu")):
                part.load_state_dict(state)
            for pair in (model, optimizer), pickled, loaded:
                train(*pair, minibatches[13:])
            for resumed, _ in pickled, loaded:
                distance = difference(vector_of(resumed), vector_of(model), start)
                self.assertLessEqual(distance, 0 if before == after == "cpu" else 0.005)

    def test_half_precision_takes_much_the_same_steps(self):
        model, minibatches = network(), examples(6)
        with torch.no_grad():
            model[0].weight /= 10
        start = vector_of(model)

        def trained(device, **options):
            twin = copy.deepcopy(model).to(device)
            train(twin, NaturalGradientSGD(twin, 0.004), minibatches, **options)
            return vector_of(twin)

        for device in DEVICES:
            exact, scaler = trained(device), torch.amp.GradScaler(device, 4)
            for options, most in [
                ({"dtype": torch.bfloat16}, 0.1),
                ({"dtype": torch.float16, "scaler": scaler}, 0.02),
            ]:
                self.assertTrue(0 < difference(trained(device, **options), exact, start) < most)

    def test_the_estimates_take_evenly_spaced_samples(self):
        for device in DEVICES:
            whole = NaturalGradientLinear(12, 10).to(device)
            sampled = copy.deepcopy(whole)
            sampled.max_samples = 50
            x = torch.randn(150, 12, device=device)
            whole(x[::3]).square().sum().backward()
            sampled(x).square().sum().backward()
            assert_close(sampled.get_extra_state(), whole.get_extra_state(), rtol=1e-3, atol=1e-4)
            self.assertGreater(sampled.weight.grad.norm(), 2 * whole.weight.grad.norm())

    def test_a_step_that_overflows_is_dropped_and_forgotten(self):
        for device in DEVICES:
            model, x = network().to(device), torch.randn(9, 8, 20, device=device)
            optimizer, start = NaturalGradientSGD(model, 0.01), vector_of(model)
            for scale in torch.inf, 1:
                assert_close(vector_of(model), start, rtol=0, atol=0)
                optimizer.zero_grad()
                (scale * model(x).sum()).backward()
                optimizer.step()
                self.assertEqual(optimizer.change_norm.isfinite().item(), scale == 1)
            self.assertGreater((vector_of(model) - start).norm(), 0.1)

    def test_other_modules_have_limits_and_frozen_ones_stay(self):
        model = torch.nn.Sequential(NaturalGradientLinear(4, 4), torch.nn.Linear(4, 3))
        model[0].requires_grad_(False)
        frozen, free = map(vector_of, model)
        model(torch.randn(4)).sum().backward()
        NaturalGradientSGD(model, 100, max_change=0.5, l2_regularize=1).step()
        self.assertTrue(torch.equal(vector_of(model[0]), frozen))
        self.assertAlmostEqual((vector_of(model[1]) - free).norm().item(), 0.5, 5)

    def test_faults_are_named(self):
        model, error = network(), cortado.CortadoError
        self.assertRaisesRegex(error, "rank_in", NaturalGradientLinear, 4, 4, rank_in=-1)
        self.assertRaisesRegex(TypeError, "model", NaturalGradientSGD, model.parameters(), 1)
        self.assertRaisesRegex(error, "momentum", NaturalGradientSGD(model, 1, momentum=1).step)
        self.assertRaisesRegex(ValueError, "20 features", model, torch.zeros(3, 40))
        self.assertRaisesRegex(ValueError, "frames first", model, torch.zeros(1, 3, 20))
        other = NaturalGradientLinear(20, 30).state_dict()
        self.assertRaisesRegex(error, "ranks", model[0].load_state_dict, other)
        self.assertRaisesRegex(ValueError, "float32", NaturalGradientSGD(model.double(), 1).step)


class HalfScores(unittest.TestCase):
    def test_they_count_as_their_float_values(self):
        (example,), loss = examples(1), ChainLoss("lang/den.fst", xent_regularize=0.1)
        for device, dtype in itertools.product(DEVICES, (torch.bfloat16, torch.float16)):
            half = torch.randn(2, *example.output_shape, device=device).to(dtype).requires_grad_()
            full = half.detach().float().requires_grad_()
            with torch.autocast(device, dtype):
                values = [loss(scores[0], example, scores[1]) for scores in (half, full)]
            sum(values).backward()
            assert_close(*values)
            assert_close(half.grad, full.grad.to(dtype))


class Lookups(torch.utils.data.Dataset):
    def __init__(self, index, keys):
        self.index, self.keys = index, keys

    def __len__(self):
        return len(self.keys)

    def __getitem__(self, number):
        return self.index[self.keys[number]]


class Workers(unittest.TestCase):
    def test_they_merge_examples_as_the_program_does(self):
        alike = list(cortado.read_chain_examples("ark:exp/cegs.ark"))[:4]
        (expected,) = examples(1)
        loss, scores = ChainLoss("lang/den.fst"), torch.randn(expected.output_shape)
        for method in "fork", "spawn":
            options = {"collate_fn": cortado.merge_chain_examples, "num_workers": 1}
            (merged,) = DataLoader(alike, 4, multiprocessing_context=method, **options)
            np.testing.assert_array_equal(merged.inputs["input"], expected.inputs["input"])
            self.assertEqual(merged.input_times, expected.input_times)
            self.assertEqual(loss(scores, merged), loss(scores, expected))
        for wrong, reason in ([*alike, expected], "same"), ([expected], "once"), ([], "no ex"):
            self.assertRaisesRegex(
                cortado.CortadoError, reason, cortado.merge_chain_examples, wrong
            )

    def test_a_copy_keeps_edited_inputs(self):
        (example,) = examples(1)
        example.inputs["input"][:] = 7
        self.assertTrue((pickle.loads(pickle.dumps(example)).inputs["input"] == 7).all())

    def test_they_have_their_own_place_in_a_table(self):
        keys = [f"key{number:02}" for number in range(40)]
        with cortado.TableWriter("ark,scp:large.ark,large.scp") as writer:
            for number, key in enumerate(keys):
                writer[key] = np.full((100, 100), number, np.float32)
        tables = (
            ("scp:large.scp", "fork"),
            ("ark:cat large.ark |", "fork"),
            ("ark:large.ark", "spawn"),
        )
        for rspecifier, method in tables:
            index = cortado.TableIndex(rspecifier)
            self.assertIn(keys[0], index)
            options = {"num_workers": 1 + (method == "fork"), "multiprocessing_context": method}
            found = [one.mean().item() for one in DataLoader(Lookups(index, keys), **options)]
            self.assertEqual(found, list(range(40)))
            self.assertEqual([index[key].mean() for key in keys], found)

    def test_a_copy_of_an_index_keeps_commands_forbidden(self):
        script = (
            "import cortado, pickle, sys; cortado.forbid_commands(); "
            'pickle.dump(cortado.TableIndex("ark:touch ran |"), sys.stdout.buffer)'
        )
        reader = 'import pickle, sys; "a" in pickle.load(sys.stdin.buffer)'
        said = shell(f"{sys.executable} -c '{script}' | {sys.executable} -c '{reader}' || true")
        self.assertIn("forbidden", said)


class Host(unittest.TestCase):
    @unittest.skipIf("OPENBLAS_NUM_THREADS" in os.environ, "the number of threads is set")
    def test_its_openblas_keeps_its_threads(self):
        blas = ctypes.CDLL(cortado._library._path)  # also finds the symbols of what it loads
        self.addCleanup(blas.openblas_set_num_threads, blas.openblas_get_num_threads())
        blas.openblas_set_num_threads(3)
        chosen = blas.openblas_get_num_threads()
        network()(torch.randn(9, 8, 20)).sum().backward()
        cortado.Recognizer("model", "cpu").stream().finish(np.zeros(8000))
        self.assertEqual(blas.openblas_get_num_threads(), chosen)

    @needs_gpu
    def test_steps_keep_to_its_stream_and_their_memory_is_counted(self):
        gc.collect()
        live, model = cortado.memory_stats().live_bytes, network(-1).cuda()
        optimizer = NaturalGradientSGD(model, 0.01, constraint_period=1)
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda.synchronize()
            x = torch.randn(9, 8, 20, device="cuda")
            for number in range(4):
                if number == 3:
                    torch.cuda._sleep(2 * 10**9)
                model(x).sum().backward()
                optimizer.step()
            self.assertFalse(torch.cuda.current_stream().query())
        self.assertGreater(cortado.memory_stats().live_bytes, live)
        del model, optimizer
        gc.collect()
        self.assertEqual(cortado.memory_stats().live_bytes, live)

    @needs_gpu
    def test_a_replayed_backward_pass_takes_the_same_steps(self):
        results, inputs = [], torch.randn(20, 9, 8, 20, device="cuda")
        x, stream, first = inputs[0].clone(), torch.cuda.Stream(), network(-1)
        for captures in False, True:
            model, graph = copy.deepcopy(first).cuda(), torch.cuda.CUDAGraph()
            optimizer = NaturalGradientSGD(model, 0.01)
            torch.cuda.synchronize()
            for number, given in enumerate(inputs):
                with torch.cuda.stream(stream):
                    x.copy_(given)
                    if not captures or number < 2:
                        optimizer.zero_grad()
                        is_captured = captures and number == 1
                        with torch.cuda.graph(graph) if is_captured else contextlib.nullcontext():
                            model(x).square().mean().backward()
                    if captures and number >= 1:
                        graph.replay()
                    optimizer.step()
            torch.cuda.synchronize()
            results.append(vector_of(model))
        self.assertLess(difference(results[1], results[0], vector_of(first)), 0.005)

    @staticmethod
    def work_on_the_gpu():
        """Gives a function that makes, uses and drops our objects."""
        example, recognizer = examples(1)[0], cortado.Recognizer("model", "cuda")
        scores = torch.zeros(example.output_shape, device="cuda")
        recognizer.decode_scores(scores)
        ChainLoss("lang/den.fst")(scores, example).item()

        def work():
            ChainLoss("lang/den.fst")(scores, example)
            return recognizer.decode_scores(scores)[0].error

        return work

    @needs_gpu
    def test_its_other_streams_are_not_waited_for(self):
        work, other = self.work_on_the_gpu(), torch.cuda.Stream()
        work()
        with torch.cuda.stream(other):
            torch.cuda._sleep(4 * 10**9)
        self.assertIsNone(work())
        self.assertFalse(other.query())
        other.synchronize()

    @needs_gpu
    def test_its_capture_on_another_thread_survives(self):
        work, graph = self.work_on_the_gpu(), torch.cuda.CUDAGraph()
        count = torch.zeros((), device="cuda")
        with ThreadPoolExecutor(1) as thread:
            # torch.cuda.graph() would empty PyTorch's cache, whose refilling spoils a capture.
            thread.submit(work).result()
            with torch.cuda.stream(torch.cuda.Stream()):
                graph.capture_begin()
                count += 1
                self.assertIsNone(thread.submit(work).result())
                graph.capture_end()
        graph.replay()
        self.assertEqual(count.item(), 1)


if __name__ == "__main__":
    unittest.main()
