#include "engine/blocks/catalogue.h"
#include "engine/model/edits.h"
#include "engine/model/model_file.h"
#include "engine/model/renames.h"
#include "engine/support/random.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

using Ids = std::vector<std::string>;

class TestEdits : public QObject {
    Q_OBJECT

private slots:
    void weights_follow_their_blocks_through_several_edits() {
        const auto graph = [](const std::string& first, const std::string& second) {
            return model_of("{'id': 'x', 'type': 'input'}, " + first + ", " + second).graph;
        };
        const auto dense = [](const std::string& id) {
            return "{'id': '" + id + "', 'type': 'dense'}";
        };
        const std::array edits{
            graph(dense("a"), dense("b")), graph(dense("spare"), dense("b")),
            graph(dense("spare"), dense("a")),
            graph(dense("spare"),
                  "{'id': 'g', 'type': 'group', 'repeat': 2, 'nodes': [" + dense("a") + "]}")};
        Renames renames;
        for (std::size_t edit = 1; edit < edits.size(); ++edit) {
            renames = chained(renames, find_renames(edits[edit - 1], edits[edit]));
        }
        QCOMPARE(renames, (Renames{{"a", "spare"}, {"b", "g.0.a"}}));
        for (std::size_t edit = edits.size() - 1; edit > 0; --edit) {
            renames = chained(renames, find_renames(edits[edit], edits[edit - 1]));
        }
        QVERIFY(renames.empty());
        QVERIFY(find_renames(edits[0], graph(dense("a"), "{'id': 'c', 'type': 'conv'}")).empty());
    }

    void removing_a_node_closes_the_gap() {
        Graph top = workload("resnet-32").graph;
        Graph& list = *find_list(top, {{"stage0", "nodes"}});
        remove_node(list, "conv2");
        QCOMPARE(list.find("sum")->sources, (Ids{"in", "bn2"}));
        remove_node(list, "sum");
        QCOMPARE(list.result, "in");
        remove_node(top, "x");
        QCOMPARE(top.find("stem")->sources, Ids{});
    }

    void renaming_follows_the_wires_and_refuses_a_bad_id() {
        Graph graph = workload("mlp").graph;
        rename_node(graph, "fc0", "first");
        QCOMPARE(graph.find("fc1")->sources, Ids{"first"});
        VERIFY_REJECTS(rename_node(graph, "first", "fc1"), "already has the id");
        VERIFY_REJECTS(rename_node(graph, "first", "a b"), "letters, digits");
    }

    void a_wire_replaces_or_joins_and_never_closes_a_cycle() {
        Graph graph = workload("mlp").graph;
        tidemark::connect(graph, "flat", "logits", 1);
        QCOMPARE(graph.find("logits")->sources, Ids{"flat"});
        tidemark::connect(graph, "fc1", "logits", any_number);
        QCOMPARE(graph.find("logits")->sources, (Ids{"flat", "fc1"}));
        VERIFY_REJECTS(tidemark::connect(graph, "logits", "fc0", 1), "cycle");
    }

    void a_path_leads_to_its_node() {
        const Graph graph = workload("resnet-32").graph;
        QCOMPARE(locate(graph, "down1.skip")->list, (ListPath{{"down1", "nodes"}}));
        QCOMPARE(locate(graph, "down1.skip")->id, "skip");
        QVERIFY(!locate(graph, "absent"));
    }

    void any_edits_leave_a_file_that_opens() {
        Random random(0, "edits");
        Model model = workload("small-cnn");
        Graph& graph = model.graph;
        const auto any_id = [&] { return graph.nodes[random.below(std::ssize(graph.nodes))].id; };
        for (int edit = 0; edit < 300; ++edit) {
            const std::string added = add_node(
                graph, new_node(catalogue()[2 + random.below(std::ssize(catalogue()) - 2)]));
            if (const std::string source = any_id(); source != added) {
                insert_after(graph, source, added);
            }
            rejection_of([&] { tidemark::connect(graph, any_id(), any_id(), 2); });
            remove_node(graph, any_id());
            QCOMPARE(parse_model(format_model(model)), model);
        }
    }
};

TIDEMARK_SUITE(edits, TestEdits)
#include "test_edits.moc"
