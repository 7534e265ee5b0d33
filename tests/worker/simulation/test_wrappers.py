"""The static check of generated code."""

import textwrap

import pytest

from shapediag_server.probe.observers.unbound_reads import unbound_reads

WRAPPER = """\
kernel = async_compile.triton('kernel', '''
@triton.jit
def kernel(in_ptr0, ks0, xnumel):
    tmp0 = tl.load(in_ptr0 + ks0)
''')

def call(args):
    arg0_1, arg1_1 = args
    s77 = arg0_1
    buf0 = empty_strided_cuda((s77, 4), (4, 1))  # s99 is only a comment
    kernel.run(buf0, s77, 4*s77)

def get_args():
    return [rand_strided((s12, 4))]
"""


def unbound(source):
    return [(read.name, read.function) for read in unbound_reads(textwrap.dedent(source))]


def test_sound_code_and_the_benchmark_harness_give_nothing():
    assert unbound(WRAPPER) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("    s77 = arg0_1\n", "", ("s77", "call")),
        ("s77 = arg0_1", "s77 = s77 + 1", ("s77", "call")),
        ("    kernel.run", "    del s77\n    kernel.run", ("s77", "call")),
        ("in_ptr0, ks0, xnumel", "in_ptr0, xnumel", ("ks0", "kernel")),
    ],
    ids=["dropped", "late", "deleted", "kernel_parameter"],
)
def test_a_read_without_a_binding_is_found_once(old, new, expected):
    assert unbound(WRAPPER.replace(old, new)) == [expected]


def test_one_function_does_not_bind_for_another():
    source = """
        def partition_0(args):
            return empty((u0,))

        def call(args):
            u0 = args[0].item()
            return partition_0([])
    """
    assert unbound(source) == [("u0", "partition_0")]
