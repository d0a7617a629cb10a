import json

import pytest
from click.testing import CliRunner

from bayplan.cli import main
from tests.builders import after, obj
from tests.eks.builders import aws_file, pool

TYPES = ["t3.nano", "t2.medium", "m5.large", "m5.24xlarge", "p4d.24xlarge"]
NEW_TYPE = {
    "InstanceType": "z9.large",
    "VCpuInfo": {"DefaultVCpus": 2},
    "MemoryInfo": {"SizeInMiB": 8192},
    "ProcessorInfo": {"SupportedArchitectures": ["arm64"]},
    "NetworkInfo": {
        "MaximumNetworkInterfaces": 8,
        "Ipv4AddressesPerInterface": 6,
        "NetworkCards": [{"NetworkCardIndex": card, "MaximumNetworkInterfaces": 4} for card in (0, 1)],
    },
}


def run(words, *more):
    return CliRunner().invoke(main, ["max-pods", *words.split(), *map(str, more)])


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "2/4 15/17 27/29 735/250 735/250"),
        ("--uncapped", "2/4 15/17 27/29 735/737 735/737"),
        ("--custom-networking", "1/3 10/12 18/20 686/250 686/250"),
        ("--prefix-delegation", "32/34 15/17 432/110 11760/250 11760/250"),
        ("--custom-networking --prefix-delegation", "16/18 10/12 288/110 10976/250 10976/250"),
        ("--max-eni 2", "2/4 10/12 18/20 98/100 98/100"),
        ("--pod-eni", "2/4 15/17 18/20 686/250 686/250"),
        ("--host-network-pods 4", "2/6 15/19 27/31 735/250 735/250"),
    ],
)
def test_each_mode_gives_its_addresses_and_max_pods(flags, expected):
    types = json.loads(run(f"{flags} -o json", *TYPES).stdout)["instanceTypes"]
    assert " ".join(f"{each['podIPs']}/{each['maxPods']}" for each in types) == expected


@pytest.mark.parametrize(
    ("words", "number"),
    [
        ("m5.large", 29),
        ("t3.nano --ipv6", 34),
        ("m5.metal --prefix-delegation --uncapped", 11762),
        ("--instance-type m5.large --cni-version 1.9.0-eksbuild.1 --cni-prefix-delegation-enabled", 110),
        ("--instance-type m5.large --cni-version 1.7.5 --cni-prefix-delegation-enabled", 29),
        ("--instance-type m5.large --cni-version 1.10.0 --cni-prefix-delegation-enabled --show-max-allowed", 434),
        ("--instance-type m5.large --cni-version 1.9.0 --cni-custom-networking-enabled --cni-max-eni 2", 11),
    ],
)
def test_one_type_prints_the_bare_number(words, number):
    assert run(words).stdout == f"{number}\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--instance-type-from-imds --cni-version 1.9.0", "Pass the type instead"),
        ("m5.larg", "did you mean m5.large?"),
        ("z9.2xlarge", "not a known EC2 instance type; for"),
        ("t2.medium --ipv6", "needs a Nitro"),
        ("m5.large --ipv6 --custom-networking", "does not support"),
        ("m5.large --cni-version new", "not a version"),
        ("", "or else --all"),
    ],
)
def test_what_cannot_be_answered_exits_2(words, message):
    result = run(words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_all_lists_the_table():
    rows = [line.split() for line in run("--all").stdout.splitlines()]
    assert len(rows) > 1000
    assert ["m5.large", "2", "3", "10", "27", "29"] in rows


def test_a_users_own_file_adds_a_type_and_only_its_default_card_counts(tmp_path):
    path = aws_file(tmp_path, "InstanceTypes", [NEW_TYPE])
    assert run("z9.large --types-file", path).stdout == "22\n"
    group = obj("bayplan/v1", "NodeGroup", "workers", spec={"instanceType": "z9.large"})
    assert pool(after([path, group])).pods.allocatable == 22


def test_a_broken_record_is_named_with_its_line(tmp_path):
    path = aws_file(tmp_path, "InstanceTypes", [NEW_TYPE | {"VCpuInfo": {"DefaultVCpus": "two"}}])
    assert f"{path}:6: InstanceType z9.large: VCpuInfo.DefaultVCpus" in run("z9.large --types-file", path).stderr
