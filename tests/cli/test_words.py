import pytest

from bayplan.results.words import with_article


@pytest.mark.parametrize("phrase", ["a Job", "an InstanceManager", "an MPIJob", "a UnitedDeployment", "a TFJob"])
def test_a_kind_gets_the_article_that_it_is_said_with(phrase):
    assert with_article(phrase.split()[1]) == phrase
