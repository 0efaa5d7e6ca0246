#include "ui/window/model_actions.h"

#include <QComboBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QPushButton>

#include "engine/blocks/catalogue.h"
#include "engine/compiler/frontend/freeze.h"
#include "engine/support/error.h"
#include "ui/document/analyzer.h"
#include "ui/document/document.h"
#include "ui/document/folders.h"
#include "ui/document/layout.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

namespace {

std::string chosen_type(const QComboBox& box) {
    return box.currentData().toString().toStdString();
}

/// Asks for a type that the model has, starting from the selected block's.
class TypeDialog : public QDialog {
public:
    TypeDialog(const Document& document, const QString& verb, QWidget* parent)
        : QDialog(parent), form_(new QFormLayout(this)), present_(new QComboBox) {
        setWindowTitle(tr("%1 blocks").arg(verb));
        Graph graph = document.model().graph;
        std::map<std::string, int> counts;
        for_each_node(graph, [&](const Node& node) { ++counts[node.type]; });
        for (const auto& [type, count] : counts) {
            present_->addItem(tr("%1 (%2)").arg(qt(type), QString::number(count)), qt(type));
        }
        if (!document.selection().empty()) {
            present_->setCurrentIndex(
                present_->findData(qt(document.list().find(*document.selection().begin())->type)));
        }
        present_->setObjectName("type");
        auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
        buttons->addButton(verb, QDialogButtonBox::AcceptRole)->setEnabled(!counts.empty());
        connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
        connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
        form_->addRow(tr("%1 every").arg(verb), present_);
        form_->addRow(buttons);
    }

    void add_row(const QString& label, QWidget* field) {
        form_->insertRow(form_->rowCount() - 1, label, field);
    }
    std::string type() const { return chosen_type(*present_); }

private:
    QFormLayout* form_;
    QComboBox* present_;
};

}  // namespace

void replace_blocks(Document& document, QWidget* parent) {
    TypeDialog dialog(document, QObject::tr("Replace"), parent);
    auto* replacement = new QComboBox;
    replacement->setObjectName("replacement");
    for (const Block& block : catalogue()) {
        if (block.kind != BlockKind::terminal) {
            replacement->addItem(qt(block.type), qt(block.type));
        }
    }
    dialog.add_row(QObject::tr("with"), replacement);
    if (dialog.exec() != QDialog::Accepted) {
        return;
    }
    document.edit(dialog.windowTitle(), [&](Model& model) {
        replace_nodes_of_type(model.graph, dialog.type(), *find_block(chosen_type(*replacement)));
        place_unplaced(model.graph);
    });
}

void delete_blocks(Document& document, QWidget* parent) {
    if (TypeDialog dialog(document, QObject::tr("Delete"), parent);
        dialog.exec() == QDialog::Accepted) {
        document.edit(dialog.windowTitle(),
                      [&](Model& model) { remove_nodes_of_type(model.graph, dialog.type()); });
    }
}

void choose_weights(Document& document, QWidget* parent) {
    const QString file = QFileDialog::getOpenFileName(
        parent, QObject::tr("Start from weights"), path_text(runs_folder(document)),
        QObject::tr("Weights (*.safetensors);;All files (*)"));
    if (!file.isEmpty()) {
        document.start_from(to_path(file));
    }
}

void cache_all(Document& document) {
    document.edit(QObject::tr("Cache all"), [](Model& model) {
        model.memory["buffers"] = "cached";
        for_each_node(model.graph, [](Node& node) { node.properties.erase("buffers"); });
    });
}

void freeze_lazy_values(Document& document, const Analyzer& analyzer) {
    document.edit(QObject::tr("Freeze"), [&](Model& model) {
        if (analyzer.is_loading()) {
            reject("The data is still loading.");
        }
        if (has_errors(analyzer.lowering().diagnostics)) {
            reject("The model cannot be frozen until its problems are mended.");
        }
        resolve_lazy_values(model.graph, analyzer.lowering());
    });
}

}  // namespace tidemark::ui
