import msgspec
import pytest
import yaml

from tests.fix.fixing import EXAMPLES, cured, fixed, names, saved

CODE = "no-spare-hardware"
PASSWORD = "hunter2"
HEADER = "hostname,mac,ip_address,netmask,gateway,nameservers,labels,disk,bmc_ip,bmc_username,bmc_password\n"


def hardware(*types):
    rows = (
        f"m{n},02:00:00:00:00:0{n},192.0.2.{n},255.255.255.0,192.0.2.254,192.0.2.254,type={kind},/dev/sda,"
        f"198.51.100.{n},admin,{PASSWORD}\n"
        for n, kind in enumerate(types, 1)
    )
    return saved("hardware.csv", HEADER + "".join(rows))


def spec(name, example, masters, **worker):
    cluster, *parts = yaml.safe_load_all((EXAMPLES / "bare-metal" / example).read_text())
    cluster["spec"]["controlPlaneConfiguration"]["count"] = masters
    for group in cluster["spec"].get("workerNodeGroupConfigurations") or ():
        group.update(worker)
    return saved(name, cluster, *parts)


def first_worker(count):
    cluster = [spec("old.yaml", "single-node.yaml", count), hardware(*["cp"] * count, "worker")]
    return {"cluster": cluster, "apply": [spec("new.yaml", "with-worker.yaml", count)]}


def test_three_machines_can_roll_without_a_spare():
    found, changed = cured(CODE, **first_worker(3))
    assert changed == ["+upgradeRolloutStrategy:", "+type: RollingUpdate", "+rollingUpdate:", "+maxSurge: 0"]
    assert "2 of 3 members" in found.cure.trade_off
    assert names(found.advice) == ["add-hardware"]


def test_one_machine_needs_hardware():
    result, found = fixed(CODE, **first_worker(1))
    assert (found.cure, found.runners_up, found.rejected, result.files) == (None, [], [], [])
    assert [(each.summary, each.simulated) for each in found.advice] == [("add 1 machine labelled type=cp", True)]
    assert result.fails()


@pytest.mark.parametrize("count", [1, 3])
def test_no_password_and_no_empty_taints_are_handed_over(count):
    result, _ = fixed(CODE, **first_worker(count))
    assert PASSWORD not in msgspec.json.encode(result).decode()
    assert (
        "taints"
        not in msgspec.json.encode([result.files, [(each.cure, each.advice) for each in result.fixes]]).decode()
    )


def test_workers_go_below_strength():
    cluster = [spec("old.yaml", "with-worker.yaml", 1, count=2), hardware("cp", "worker", "worker")]
    new = spec("new.yaml", "with-worker.yaml", 1, count=2, kubeletConfiguration={"maxPods": 200})
    _, changed = cured(CODE, cluster=cluster, apply=[new])
    assert changed[-2:] == ["+maxSurge: 0", "+maxUnavailable: 1"]
