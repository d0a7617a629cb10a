"""hardware.csv as people save it."""

import csv
import gzip
import io

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from bayplan import inputs
from bayplan.kube.document import InputError
from bayplan.platforms import READERS
from tests.builders import after, codes
from tests.machines.builders import machine_hardware, spec, workers

PASSWORD = "hunter-2"
HEADER = "hostname,bmc_ip,bmc_username,bmc_password,mac,ip_address,netmask,gateway,nameservers,labels,disk"
ROWS = [
    f"cp-{n},192.0.2.10{n},admin,{PASSWORD},02:00:00:00:00:0{n},192.0.2.2{n},255.255.255.0,192.0.2.1,192.0.2.1,"
    f"type=cp|rack={n},/dev/sda"
    for n in (1, 2)
]
TEXT = "\n".join([HEADER, *ROWS, ""])
EXPECTED = {f"cp-{n}": {"type": "cp", "rack": str(n)} for n in (1, 2)}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "hardware.csv"

    def read(content):
        path.unlink(missing_ok=True)  # ext4 waits for the disk when a file is overwritten
        path.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        return inputs.read(path, readers=READERS)

    return read


def labels(documents):
    return {document.name: document.data["spec"]["labels"] for document in documents}


SAVED = {
    "as upstream writes it": TEXT,
    "with a byte-order mark and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "with bare CR": TEXT.replace("\n", "\r"),
    "with semicolons": TEXT.replace(",", ";"),
    "with Excel's separator line": "sep=;\n" + TEXT.replace(",", ";"),
    "as Unicode text": TEXT.replace(",", "\t").encode("utf-16"),
    "with headings in words": TEXT.replace(HEADER, HEADER.replace("_", " ").title()),
    "with a title and blank rows": 'Rack 4, "edge site\n,,,\n' + TEXT.replace("\n", "\n,,,,\n\n"),
    "with spaces": TEXT.replace(",", " , ").replace("|", " | "),
    "with a row commented out": TEXT + "#" + ROWS[0],
    "with a column of notes": TEXT.replace("\n", ",notes\n"),
    "joined with cat": "\n".join([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "compressed": gzip.compress(TEXT.encode()),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_it_opens(read, content):
    assert labels(read(content)) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("00:02,", "00,", ":3: column 5 (mac): expected a MAC address"),
        ("192.0.2.22", "192.0.2.256", ":3: column 6 (ip_address): expected an IP address"),
        ("cp-2", "CP_2", ":3: column 1 (hostname): expected a DNS name"),
        ("rack=2", "rack", ":3: column 10 (labels): expected Kubernetes labels"),
        ("1,/dev/sda", "1,", ":2: column 11 (disk): is empty"),
        ("2,/dev/sda", "2", ":3: column 11 (disk): the row ends after 10 cells"),
        ("cp-2", "cp-1", ":3: column hostname: the same as on line 2"),
        ("02:00:00:00:00:02", "02-00-00-00-00-01", ":3: column mac: the same as on line 2"),
        ("|rack=2", ",rack=2", ":3: has 12 cells, but the header has 11 columns"),
        ("102,admin", "102,", ":3: column bmc_username: is empty"),
        ("gateway", "gatewey", ":1: missing required column: gateway; column 8 may be a slip for gateway"),
        ("netmask", "mac", ":1: the column mac is there twice"),
        (HEADER + "\n", "", ":1: has no header row"),
        ("cp-2,192.0.2.102,admin,", "cp-2,", ":3: column 2 (bmc_ip): expected an IP address"),
    ],
)
def test_a_bad_row_is_named_by_line_and_column_and_never_quoted(read, old, new, said):
    with pytest.raises(InputError) as error:
        read(TEXT.replace(old, new))
    assert said in str(error.value)
    assert PASSWORD not in str(error.value)


def test_a_row_knows_its_line_and_has_lost_its_password(read):
    documents = read("Title\n\n" + TEXT)
    assert [document.source.line() for document in documents] == [4, 5]
    assert PASSWORD not in repr([document.data for document in documents])


def test_a_folder_may_hold_other_tables(tmp_path):
    (tmp_path / "hosts.csv").write_text(TEXT)
    (tmp_path / "prices.csv").write_text("item,price\nrack,100\n")
    assert labels(inputs.read(tmp_path, readers=READERS)) == EXPECTED


def test_a_later_file_updates_rows_by_hostname(tmp_path):
    (tmp_path / "old.csv").write_text(TEXT)
    (tmp_path / "new.csv").write_text(f"{HEADER}\n{ROWS[1].replace('type=cp', 'type=worker')}")
    state = after([*spec(), tmp_path / "old.csv"], apply=[*spec(workers()), tmp_path / "new.csv"])
    assert {group.group: group.blocked for group in state.machines} == {"control-plane": True, "md-0": False}


def test_a_row_does_not_free_the_hardware_of_its_name(tmp_path):
    (tmp_path / "hardware.csv").write_text(TEXT)
    owned = [machine_hardware(f"cp-{n}", "cp", f"owner-{n}") for n in (1, 2)]
    state = after([*spec(), *owned], apply=[*spec(workers(count=0)), tmp_path / "hardware.csv"])
    assert "no-spare-hardware" in codes(state)


@seed(5)
@settings(max_examples=100, deadline=None, database=None)
@given(
    order=st.permutations(range(11)),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    password=st.text('ab#,;"\n\t é', max_size=8),
)
def test_any_order_dialect_and_password_reads_the_same(read, order, delimiter, ending, quoting, password):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    for line in [HEADER, *ROWS]:
        writer.writerow([line.split(",")[index].replace(PASSWORD, password + "x") for index in order])
    assert labels(read(out.getvalue())) == EXPECTED


@seed(5)
@settings(max_examples=300, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.integers(0, len(TEXT)), st.integers(0, 40), st.text(',;"\n\r\0|=#a\u00e9 ', max_size=3)),
        max_size=4,
    )
)
def test_a_damaged_file_is_read_or_refused_and_keeps_its_secret(read, edits):
    text = TEXT
    for start, length, inserted in edits:
        text = text[:start] + inserted + text[start + length :]
    try:
        shown = repr([document.data for document in read(text)])
    except InputError as error:
        shown = str(error)
    assert PASSWORD not in shown
