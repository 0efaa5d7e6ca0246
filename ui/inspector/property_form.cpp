#include "ui/inspector/property_form.h"

#include <QCheckBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <map>

#include "engine/model/property_text.h"
#include "ui/inspector/form_layout.h"
#include "ui/theme/combo_box.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"

namespace tidemark::ui {
namespace {

/// A lone name is shown as a list of one, which quotes it where it has to be.
QString editable_text(const PropertySpec& spec, const PropertyValue& value) {
    const bool is_lone = spec.kind == PropertyKind::names && value.is<std::string>();
    return qt(to_text(is_lone ? PropertyValue::List(1, value) : value));
}

}  // namespace

PropertyForm::PropertyForm(PropertySpecs specs) : specs_(std::move(specs)) {
    QFormLayout& form = *make_form_layout(this);
    for (const auto& [title, members] : in_sections(specs_)) {
        QLabel* heading = title.isEmpty() ? nullptr : make_label(Tone::title, title);
        if (heading != nullptr) {
            heading->setContentsMargins(0, 8, 0, 0);
            form.addRow(heading);
        }
        for (const PropertySpec* spec : members) {
            add_editor(*spec, heading);
        }
    }
}

void PropertyForm::add_editor(const PropertySpec& spec, QLabel* heading) {
    if (spec.kind == PropertyKind::choice && spec.choices.size() < 2) {
        return;
    }
    QLabel* fault = nullptr;
    QWidget* editor = nullptr;
    if (spec.kind == PropertyKind::flag && spec.absent.empty()) {
        editor = make_check_box(spec);
    } else if (spec.kind == PropertyKind::choice || spec.kind == PropertyKind::flag) {
        editor = make_combo_box(spec);
    } else {
        fault = make_label(Tone::error);
        editor = make_line_edit(spec, fault);
    }
    QFormLayout& form = *qobject_cast<QFormLayout*>(layout());
    add_row(form, spec.name, editor, qt(spec.help));
    if (fault != nullptr) {
        form.addRow(fault);
        form.setRowVisible(fault, false);
    }
    rows_.push_back({&spec, editor, heading, fault});
}

void PropertyForm::adapt_to(const std::vector<const Properties*>& all, const Dataset* samples) {
    QFormLayout& form = *qobject_cast<QFormLayout*>(layout());
    std::map<QLabel*, bool> headings;
    for (const Row& row : rows_) {
        const bool is_shown = std::ranges::any_of(all, [&](const Properties* stated) {
            return stated->contains(row.spec->name) ||
                   has_effect(row.spec->name, {specs_, *stated}, samples);
        });
        if (row.editor->isHidden() == is_shown) {
            form.setRowVisible(row.editor, is_shown);
        }
        headings[row.heading] = headings[row.heading] || is_shown;
        if (auto* field = qobject_cast<QLineEdit*>(row.editor)) {
            QStringList values = suggestions_for(row.spec->name, samples);
            for (QString& value : values) {
                value = editable_text(*row.spec, value.toStdString());
            }
            offer(*field, values);
        }
    }
    headings.erase(nullptr);
    for (const auto& [heading, is_shown] : headings) {
        form.setRowVisible(heading, is_shown);
    }
}

void PropertyForm::offer(QLineEdit& field, const QStringList& values) {
    constexpr qsizetype max_values = 200;
    if (field.property("offered").toStringList() == values) {
        return;
    }
    field.setProperty("offered", values);
    for (QAction* former : field.actions()) {
        field.removeAction(former);
        former->deleteLater();  // its menu may be what is calling
    }
    if (values.empty()) {
        return;
    }
    QAction* button = field.addAction(QIcon(":/icons/sort-down.svg"), QLineEdit::TrailingPosition);
    button->setText(tr("Choose"));
    button->setShortcut(QKeySequence("Alt+Down"));
    button->setShortcutContext(Qt::WidgetShortcut);
    connect(button, &QAction::triggered, this, [&field, values] {
        auto* menu = new QMenu(&field);
        menu->setAttribute(Qt::WA_DeleteOnClose);
        for (const QString& value : values.mid(0, max_values)) {
            menu->addAction(QString(value).replace("&", "&&"), &field, [&field, value] {
                field.setText(value);
                field.setModified(true);
                Q_EMIT field.editingFinished();
            });
        }
        menu->popup(field.mapToGlobal(field.rect().bottomLeft()));
    });
}

QString PropertyForm::refusal() const {
    for (const Row& row : rows_) {
        if (row.fault != nullptr && !row.fault->text().isEmpty()) {
            return row.editor->accessibleName() + ": " + row.fault->text();
        }
    }
    return {};
}

void PropertyForm::display(const std::vector<const Properties*>& all) {
    for (const auto& [name, display_one] : displays_) {
        const PropertyValue* first = PropertyView(specs_, *all.front()).find(name);
        const auto differs = [&, key = name](const Properties* stated) {
            const PropertyValue* value = PropertyView(specs_, *stated).find(key);
            return value == nullptr || first == nullptr ? value != first : *value != *first;
        };
        display_one(*all.front(), std::ranges::any_of(all, differs));
    }
}

QWidget* PropertyForm::make_check_box(const PropertySpec& spec) {
    auto* box = new QCheckBox;
    connect(box, &QCheckBox::clicked, this,
            [this, &spec](bool on) { Q_EMIT edited(std::string(spec.name), on); });
    displays_.emplace_back(spec.name, [this, &spec, box](const Properties& stated, bool mixed) {
        box->setChecked(!mixed && PropertyView(specs_, stated)[spec.name] == true);
        box->setText(mixed ? tr("mixed") : QString());
    });
    return box;
}

QWidget* PropertyForm::make_combo_box(const PropertySpec& spec) {
    auto* box = new ComboBox;
    // Its longest choice must not widen the inspector.
    box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    box->setMinimumContentsLength(6);
    if (!spec.absent.empty()) {
        box->addItem(qt(spec.absent));
    }
    for (const std::string_view choice : spec.choices) {
        box->addItem(qt(choice));
    }
    const bool is_flag = spec.kind == PropertyKind::flag;
    if (is_flag) {
        box->addItems({qt(to_text(true)), qt(to_text(false))});
    }
    connect(box, &QComboBox::textActivated, this, [=, this, &spec](const QString& text) {
        const PropertyValue value =
            is_flag ? PropertyValue(text == qt(to_text(true))) : text.toStdString();
        Q_EMIT edited(std::string(spec.name),
                      text == qt(spec.absent) ? std::nullopt : std::optional(value));
    });
    box->setPlaceholderText(tr("mixed"));
    displays_.emplace_back(spec.name, [this, &spec, box](const Properties& stated, bool mixed) {
        const QString text = qt(shown_text({specs_, stated}, spec));
        box->setCurrentIndex(mixed ? -1 : box->findText(text));
    });
    return box;
}

QWidget* PropertyForm::make_line_edit(const PropertySpec& spec, QLabel* fault) {
    auto* field = new QLineEdit;

    const auto show_fault = [this, fault](const QString& text) {
        fault->setText(text);
        qobject_cast<QFormLayout*>(layout())->setRowVisible(fault, !text.isEmpty());
    };
    connect(field, &QLineEdit::editingFinished, this, [this, &spec, field, show_fault] {
        if (!field->isModified()) {
            return;
        }
        const bool left_out = field->text().trimmed().isEmpty() && !spec.initial;
        const PropertyValue value = from_text(spec, field->text().toStdString());
        const auto reason = left_out ? std::nullopt : find_fault(spec, value);
        show_fault(qt(reason.value_or("")));
        if (!reason) {
            field->setModified(false);
            Q_EMIT edited(std::string(spec.name), left_out ? std::nullopt : std::optional(value));
        }
    });
    displays_.emplace_back(
        spec.name, [&spec, field, show_fault](const Properties& stated, bool mixed) {
            const QString usual = qt(spec.fallback ? to_text(*spec.fallback) : spec.absent);
            field->setPlaceholderText(mixed ? tr("mixed") : usual);
            const auto value = stated.find(spec.name);
            field->setText(mixed || value == stated.end() ? QString()
                                                          : editable_text(spec, value->second));
            show_fault({});
        });
    return field;
}

QFormLayout* make_form_layout(QWidget* owner) {
    auto* form = new QFormLayout(owner);
    form->setContentsMargins({});
    form->setVerticalSpacing(4);
    form->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
    return form;
}

void add_row(QFormLayout& form, std::string_view key, QWidget* editor, const QString& help) {
    auto* caption = new QLabel(label_of(key));
    caption->setMinimumWidth(caption->fontMetrics().horizontalAdvance("Warm-up epochs "));
    const QString tip = tooltip(QObject::tr("%1\nIn the model's file: %2").arg(help, qt(key)));
    caption->setToolTip(tip);
    editor->setToolTip(tip);
    editor->setObjectName(qt(key));
    editor->setAccessibleName(caption->text());
    form.addRow(caption, editor);
}

void set_property(Properties& properties, const std::string& name,
                  const std::optional<PropertyValue>& value) {
    if (value) {
        properties[name] = *value;
    } else {
        properties.erase(name);
    }
}

}  // namespace tidemark::ui
