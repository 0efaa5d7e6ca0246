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
#include "ui/document/selection_commands.h"
#include "ui/inspector/fix_buttons.h"
#include "ui/inspector/property_form.h"
#include "ui/theme/labels.h"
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

/// Those that every one of these types declares alike.
PropertySpecs shared_specs(const std::set<std::string>& types) {
    const Block* first = types.empty() ? nullptr : find_block(*types.begin());
    PropertySpecs specs = first == nullptr ? PropertySpecs{} : first->properties;
    for (const std::string& type : types) {
        const Block* block = find_block(type);
        std::erase_if(specs, [&](const PropertySpec& spec) {
            const PropertySpec* other =
                block == nullptr ? nullptr : find_spec(block->properties, spec.name);
            return other == nullptr || other->kind != spec.kind || other->fallback != spec.fallback;
        });
    }
    return specs;
}

QString describe(const Node& node, const NodeInfo& info) {
    QStringList lines;
    for (std::size_t place = 0; place < info.inputs.size() && place < node.sources.size();
         ++place) {
        lines << BlockPage::tr("From %1: %2")
                     .arg(qt(node.sources[place]), shape_text(info.inputs[place]));
    }
    lines << BlockPage::tr("Output: %1").arg(shape_text(info.output));
    if (info.parameters > 0) {
        lines << qt(counted(info.parameters, "parameter"));
    }
    return lines.join('\n');
}

}  // namespace

BlockPage::BlockPage(Document& document, const Analyzer& analyzer, QWidget* output)
    : document_(document),
      analyzer_(analyzer),
      title_(make_label(Tone::title)),
      help_(make_label(Tone::muted)),
      problems_(make_label(Tone::error)),
      fixes_(new QWidget),
      drop_unknown_(new QPushButton(tr("Remove unknown properties"))),
      names_(new QWidget),
      id_(new QLineEdit),
      label_(new QLineEdit),
      branches_(new QWidget),
      info_(make_label(Tone::muted)),
      layout_(new QVBoxLayout(this)) {
    QFormLayout& names = *make_form_layout(names_);
    add_row(names, "id", id_, tr("Names the block's weights. Letters, digits, _ and -."));
    add_row(names, "label", label_, tr("Free text for the card."));
    auto* branches = new QHBoxLayout(branches_);
    branches->setContentsMargins({});
    branches->addWidget(make_branch_button("f"));
    branches->addWidget(make_branch_button("g"));
    (new QVBoxLayout(fixes_))->setContentsMargins({});
    layout_->setSpacing(4);
    for (QWidget* part : std::initializer_list<QWidget*>{title_, help_, problems_, fixes_, output,
                                                         drop_unknown_, branches_, names_, info_}) {
        layout_->addWidget(part);
    }
    layout_->addStretch();

    connect(id_, &QLineEdit::editingFinished, this, [this] {
        if (id_->isModified()) {
            commands::rename(document_, id_->text());
            show_properties();
        }
    });
    connect(label_, &QLineEdit::editingFinished, this, [this] {
        if (label_->isModified()) {
            commands::edit_each(document_, tr("Set label"),
                                [&](Node& node) { node.label = label_->text().toStdString(); });
        }
    });
    connect(drop_unknown_, &QPushButton::clicked, this, [this] {
        commands::edit_each(document_, drop_unknown_->text(),
                            [](Node& node) { node = without_unknown(node); });
    });
    connect(&document_, &Document::changed, this, &BlockPage::show_properties);
    connect(&document_, &Document::selection_changed, this, &BlockPage::show_properties);
    connect(&analyzer_, &Analyzer::updated, this, &BlockPage::show_findings);
    show_properties();
}

QPushButton* BlockPage::make_branch_button(const std::string& list) {
    auto* button = new QPushButton(tr("Edit %1").arg(qt(list).toUpper()));
    button->setObjectName("edit_" + qt(list));
    button->setToolTip(
        tooltip(tr("G follows F, with weights of its own, until it is edited here.")));
    connect(button, &QPushButton::clicked, this, [this, list] {
        commands::enter_list(document_, document_.scope(), {document_.selected_node()->id, list});
    });
    return button;
}

void BlockPage::show_form(const std::vector<const Node*>& nodes) {
    std::set<std::string> types;
    std::vector<const Properties*> stated;
    for (const Node* node : nodes) {
        types.insert(node->type);
        stated.push_back(&node->properties);
    }
    if (PropertyForm* old =
            std::exchange(form_types_, types) != types ? std::exchange(form_, nullptr) : nullptr) {
        old->disconnect(this);
        old->hide();
        old->deleteLater();  // one of its editors may be what is calling
    }
    if (nodes.empty()) {
        return;
    }
    if (form_ == nullptr) {
        form_ = new PropertyForm(shared_specs(types));
        layout_->insertWidget(layout_->indexOf(info_), form_);
        form_->show();  // now, so that the keyboard can go to it
        connect(form_, &PropertyForm::edited, this,
                [this](const std::string& name, const auto& value) {
                    commands::edit_each(document_, tr("Set %1").arg(qt(name)), [&](Node& edited) {
                        set_property(edited.properties, name, value);
                    });
                });
    }
    form_->display(stated);
    form_->adapt_to(stated, nullptr);
}

void BlockPage::show_properties() {
    std::vector<const Node*> nodes;
    for (const Node& node : document_.list().nodes) {
        if (document_.selection().contains(node.id)) {
            nodes.push_back(&node);
        }
    }
    show_form(nodes);
    const Node* node = document_.selected_node();
    const Block* block = node == nullptr ? nullptr : find_block(node->type);
    id_->setText(node == nullptr ? QString() : qt(node->id));
    label_->setText(node == nullptr ? QString() : qt(node->label));
    names_->setVisible(node != nullptr);
    branches_->setVisible(block != nullptr && block->kind == BlockKind::reversible &&
                          !block->lists.empty());
    drop_unknown_->setVisible(node != nullptr && without_unknown(*node) != *node);
    if (block != nullptr) {
        show_text(*title_, qt(block->title));
        show_text(*help_, qt(block->help));
    } else {
        show_text(*title_, nodes.empty() ? QString() : qt(counted(std::ssize(nodes), "block")));
        show_text(*help_, nodes.empty() ? tr("Select blocks on the canvas to edit them.")
                                        : tr("These are the properties that they share."));
    }
    show_findings();
}

void BlockPage::show_findings() {
    QStringList problems;
    QString info;
    const std::string path = document_.selected_path();
    if (const Node* node = document_.selected_node()) {
        for (const Diagnostic& problem : analyzer_.problems_in(path)) {
            problems << qt(to_string(problem));
        }
        const auto& nodes = analyzer_.lowering().nodes;
        info = nodes.contains(path) ? describe(*node, nodes.at(path)) : QString();
    }
    show_text(*problems_, problems.join('\n'));
    show_text(*info_, info);
    show_fix_buttons(*fixes_, document_, analyzer_, path);
    fixes_->setVisible(!analyzer_.fixes_in(path).empty());
}

}  // namespace tidemark::ui
