#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTreeWidget>

#include "engine/analysis/weight_match.h"
#include "engine/interop/huggingface/family.h"
#include "engine/io/safetensors/safetensors.h"
#include "engine/runs/provenance.h"
#include "tests/support/checks.h"
#include "tests/support/suite.h"
#include "tests/ui/driver.h"
#include "ui/document/analyzer.h"
#include "ui/document/document.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

/// A ViT of two layers, as transformers would save it.
void publish_vit(const Scratch& scratch) {
    const std::string text =
        R"({"model_type": "vit", "image_size": 8, "patch_size": 4, "hidden_size": 8,
        "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8, "num_channels": 1})";
    const interop::Config config(parse_json(text));
    interop::Network network = interop::build_network(interop::find_family(config), config,
                                                      interop::Task::features, 0, {1, 8, 8});
    network.blocks.add("out", "output", {{"loss", "mse"}});
    Weights weights;
    for (const auto& [name, type] :
         weights_of(lower({.graph = network.blocks.graph()}, nullptr, Mode::prediction, 1))) {
        const interop::Binding binding = binding_of(network.blocks.bindings(), name);
        weights[binding.name] = Tensor(TensorType{binding.published_shape(type.shape)});
    }
    scratch.write("vit/config.json", text);
    save_safetensors(scratch / "vit/model.safetensors", weights);
}

/// Returns what the dialog says once it has an answer.
QString look_up_in(QWidget& dialog, const std::filesystem::path& folder) {
    auto* name = dialog.findChild<QLineEdit*>("name");
    name->clear();
    QTest::keyClicks(name, QString::fromStdString(folder.string()));
    QTest::keyClick(name, Qt::Key_Return);
    const auto* summary = dialog.findChild<QLabel*>("summary");
    return QTest::qWaitFor([&] { return !summary->text().isEmpty(); }, 20'000) ? summary->text()
                                                                               : "";
}

}  // namespace

class TestPretrainedDialog : public QObject {
    Q_OBJECT

private slots:
    void a_published_model_is_weighed_imported_and_trained() {
        Driver user;
        publish_vit(user.scratch());
        user.scratch().write("t5/config.json", R"({"model_type": "t5"})");
        QString refusal;
        QStringList ways;
        user.on_dialog([&](QWidget& dialog) {
            refusal = look_up_in(dialog, user.scratch() / "t5");
            auto* accept = dialog.findChild<QPushButton*>("import");
            accept->click();  // there is nothing to import yet
            look_up_in(dialog, user.scratch() / "vit");
            auto* table = dialog.findChild<QTreeWidget*>("ways");
            for (int row = 0; row < table->topLevelItemCount(); ++row) {
                ways.append(table->topLevelItem(row)->text(0) + ": " +
                            table->topLevelItem(row)->text(1));
            }
            QTest::keyClick(table, Qt::Key_Down);
            accept->click();
        });
        user.trigger("New from Pretrained…");
        VERIFY_CONTAINS(refusal, "'model_type'");
        QCOMPARE(ways, (QStringList{"Every weight: 1,218", "LoRA of rank 8: 1,626",
                                    "The head only: 90"}));

        QTRY_VERIFY_WITH_TIMEOUT(!user.document().run().empty(), 60'000);
        QVERIFY(user.document().file().empty());  // saving must not change the imported run
        const Graph& layer = user.document().model().graph.find("layers")->lists.at("nodes");
        QCOMPARE(layer.find("attend")->properties.at("lora").integer(), 8);
        QVERIFY(!user.has_overlaps());
        QVERIFY(user.window().findChild<QWidget*>("notes")->isVisible());  // it asks for data

        const std::filesystem::path imported = user.document().run();
        const Model data = config_of(stripes(user.scratch(), "")).model;
        user.document().edit("Data", [&](Model& model) {
            model.data["path"] = data.data.at("path");
            model.training["epochs"] = 1;
        });
        QVERIFY(user.settle());
        QVERIFY(user.train_to_the_end());
        QVERIFY(user.document().run() != imported);
        QVERIFY(!read_provenance(user.document().weights()).pretrained.empty());
    }
};

TIDEMARK_SUITE(pretrained_dialog, TestPretrainedDialog)
#include "test_pretrained_dialog.moc"
