#include "ui/inspector/block_page.h"

#include <QFormLayout>
#include <QHBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <algorithm>

#include "engine/blocks/catalogue.h"
#include "engine/support/text.h"
#include "ui/document/analyzer.h"
#include "ui/inspector/property_form.h"
#include "ui/theme/text.h"

namespace tidemark::ui {
namespace {

/// The node less the properties and lists that its type does not declare.
Node without_unknown(Node node) {
    if (const Block* block = find_block(node.type)) {
        std::erase_if(node.properties, [&](const auto& entry) {
            return find_spec(block->properties, entry.first) == nullptr;
        });
        std::erase_if(node.lists, [&](const auto& entry) {
            return std::ranges::count(block->lists, entry.first) == 0;
        });
    }
    return node;
}

QString describe(const Node& node, const NodeFacts& facts) {
    QStringList lines;
    for (std::size_t place = 0; place < facts.inputs.size() && place < node.sources.size();
         ++place) {
        lines << BlockPage::tr("From %1: %2")
                     .arg(qt(node.sources[place]), shape_text(facts.inputs[place]));
    }
    lines << BlockPage::tr("Output: %1").arg(shape_text(facts.output));
    if (facts.parameters > 0) {
        lines << qt(counted(facts.parameters, "parameter"));
    }
    return lines.join('\n');
}

}  // namespace

BlockPage::BlockPage(Document& document, const Analyzer& analyzer)
    : document_(document),
      analyzer_(analyzer),
      title_(make_label(Tone::title)),
      help_(make_label(Tone::muted)),
      problems_(make_label(Tone::error)),
      drop_unknown_(new QPushButton(tr("Remove unknown properties"))),
      names_(new QWidget),
      id_(new QLineEdit),
      label_(new QLineEdit),
      branches_(new QWidget),
      facts_(make_label(Tone::muted)),
      layout_(new QVBoxLayout(this)) {
    QFormLayout& names = *make_form_layout(names_);
    add_row(names, "id", id_, tr("Names the block's weights. Letters, digits, _ and -."));
    add_row(names, "label", label_, tr("Free text for the card."));
    auto* branches = new QHBoxLayout(branches_);
    branches->setContentsMargins({});
    branches->addWidget(make_branch_button("f"));
    branches->addWidget(make_branch_button("g"));
    layout_->setSpacing(4);
    for (QWidget* part : std::initializer_list<QWidget*>{title_, help_, problems_, drop_unknown_,
                                                         branches_, names_, facts_}) {
        layout_->addWidget(part);
    }
    layout_->addStretch();

    connect(id_, &QLineEdit::editingFinished, this, &BlockPage::rename);
    connect(label_, &QLineEdit::editingFinished, this, [this] {
        edit_selected(tr("Set label"),
                      [&](Node& node) { node.label = label_->text().toStdString(); });
    });
    connect(drop_unknown_, &QPushButton::clicked, this, [this] {
        edit_selected(drop_unknown_->text(), [](Node& node) { node = without_unknown(node); });
    });
    connect(&document_, &Document::changed, this, &BlockPage::show_properties);
    connect(&document_, &Document::selection_changed, this, &BlockPage::show_properties);
    connect(&analyzer_, &Analyzer::updated, this, &BlockPage::show_findings);
    show_properties();
}

const Node* BlockPage::selected() const {
    const Selection& ids = document_.selection();
    return ids.size() == 1 ? document_.list().find(*ids.begin()) : nullptr;
}

void BlockPage::edit_selected(const QString& description,
                              const std::function<void(Node&)>& change) {
    if (const Node* node = selected()) {
        document_.edit_list(description, [&](Graph& graph) { change(*graph.find(node->id)); });
    }
}

void BlockPage::rename() {
    const std::string new_id = id_->text().trimmed().toStdString();
    if (const Node* node = selected(); node != nullptr && node->id != new_id) {
        const std::string old_id = node->id;
        document_.edit_list(tr("Rename"),
                            [&](Graph& graph) { rename_node(graph, old_id, new_id); });
        document_.select({document_.list().find(old_id) != nullptr ? old_id : new_id});
        show_properties();
    }
}

QPushButton* BlockPage::make_branch_button(const std::string& list) {
    auto* button = new QPushButton(tr("Edit %1").arg(qt(list).toUpper()));
    button->setObjectName("edit_" + qt(list));
    button->setToolTip(
        tooltip(tr("G follows F, with weights of its own, until it is edited here.")));
    connect(button, &QPushButton::clicked, this, [this, list] { open_branch(list); });
    return button;
}

void BlockPage::open_branch(const std::string& list) {
    ListPath inner = document_.scope();
    inner.push_back({selected()->id, list});
    edit_selected(tr("Add %1").arg(qt(list).toUpper()), [&](Node& node) {
        node.lists.try_emplace(list, node.lists.empty() ? Graph{.result = std::string(list_input)}
                                                        : node.lists.begin()->second);
    });
    document_.enter(inner);
}

void BlockPage::show_properties() {
    const Node* node = selected();
    const Block* block = node == nullptr ? nullptr : find_block(node->type);
    if (const std::string type(block == nullptr ? "" : block->type); type != form_type_) {
        form_type_ = type;
        if (PropertyForm* old = std::exchange(form_, nullptr)) {
            old->disconnect(this);
            old->hide();
            old->deleteLater();  // one of its editors may be what is calling
        }
    }
    if (block != nullptr && form_ == nullptr) {
        form_ = new PropertyForm(block->properties);
        layout_->insertWidget(layout_->indexOf(facts_), form_);
        connect(
            form_, &PropertyForm::edited, this, [this](const std::string& name, const auto& value) {
                edit_selected(tr("Set %1").arg(qt(name)),
                              [&](Node& edited) { set_property(edited.properties, name, value); });
            });
    }
    if (node != nullptr) {
        id_->setText(qt(node->id));
        label_->setText(qt(node->label));
    }
    if (block != nullptr) {
        form_->display(node->properties);
    }
    names_->setVisible(node != nullptr);
    branches_->setVisible(block != nullptr && block->kind == BlockKind::reversible &&
                          !block->lists.empty());
    drop_unknown_->setVisible(node != nullptr && without_unknown(*node) != *node);
    show_text(*title_, block == nullptr ? QString() : qt(block->title));
    show_text(*help_, block == nullptr ? tr("Select one block on the canvas to edit it.")
                                       : qt(block->help));
    show_findings();
}

void BlockPage::show_findings() {
    QStringList problems;
    QString facts;
    if (const Node* node = selected()) {
        const std::string path = path_prefix(document_.scope()) + node->id;
        for (const Diagnostic& problem : analyzer_.problems_in(path)) {
            problems << qt(to_string(problem));
        }
        const auto& nodes = analyzer_.lowering().nodes;
        facts = nodes.contains(path) ? describe(*node, nodes.at(path)) : QString();
    }
    show_text(*problems_, problems.join('\n'));
    show_text(*facts_, facts);
}

}  // namespace tidemark::ui
