from ..student.conftest import student_folder, with_the_tiny_sentence_model

__all__ = ["student_folder", "with_the_tiny_sentence_model"]
