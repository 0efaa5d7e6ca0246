#pragma once

#include <QWidget>
#include <functional>
#include <set>
#include <string>

class QLabel;
class QLineEdit;
class QPushButton;
class QVBoxLayout;

namespace tidemark {
struct Node;
}

namespace tidemark::ui {

class Analyzer;
class Document;
class PropertyForm;

/// The selected blocks: the properties that they share to edit, and what is inferred of a single
/// one.
class BlockPage : public QWidget {
    Q_OBJECT

public:
    /// Takes over `output`, and shows it above the properties.
    BlockPage(Document& document, const Analyzer& analyzer, QWidget* output);

private:
    QPushButton* make_branch_button(const std::string& list);
    void show_form(const std::vector<const Node*>& nodes);
    void show_properties();
    void show_findings();

    Document& document_;
    const Analyzer& analyzer_;
    QLabel* title_;
    QLabel* help_;
    QLabel* problems_;
    QWidget* fixes_;
    QPushButton* drop_unknown_;
    QWidget* names_;
    QLineEdit* id_;
    QLineEdit* label_;
    QWidget* branches_;
    QLabel* info_;
    QVBoxLayout* layout_;
    PropertyForm* form_ = nullptr;
    std::set<std::string> form_types_;
};

}  // namespace tidemark::ui
